import { Download, FileText } from "lucide-react";
import type { ReactNode } from "react";
import Markdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { usePostmortem } from "../api/queries.ts";
import { Button } from "../ui/controls.tsx";
import { Card, Loaded } from "../ui/layout.tsx";

/** The text quotes telemetry, so it may not link or load anything. Raw HTML is shown as text. */
const FORBIDDEN = ["a", "img", "input"];
const UNDER_THE_CARD: Components = { h1: "h3", h2: "h4", h3: "h5" };

function download(name: string, markdown: string): void {
  const href = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export default function Postmortem({ id }: { id: string }): ReactNode {
  const postmortem = usePostmortem(id);
  const { data } = postmortem;
  const save = data && (
    <Button icon={Download} onClick={() => download(`${id}-postmortem.md`, data)}>
      Download
    </Button>
  );
  return (
    <Card title="Postmortem" icon={FileText} aside={save}>
      <Loaded query={postmortem}>
        {(markdown) => (
          <div className="prose">
            <Markdown
              remarkPlugins={[remarkGfm]}
              disallowedElements={FORBIDDEN}
              unwrapDisallowed
              components={UNDER_THE_CARD}
            >
              {markdown}
            </Markdown>
          </div>
        )}
      </Loaded>
    </Card>
  );
}
