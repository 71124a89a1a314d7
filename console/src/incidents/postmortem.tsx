import { useMutation } from "@tanstack/react-query";
import { Download, FileText } from "lucide-react";
import type { ReactNode } from "react";
import Markdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { download, route } from "../api/client.ts";
import { usePostmortem } from "../api/queries.ts";
import { Button } from "../ui/controls.tsx";
import { Card, Failure, Loaded } from "../ui/layout.tsx";

/** The text quotes telemetry, so it may not link or load anything. Raw HTML is shown as text. */
const FORBIDDEN = ["a", "img", "input"];
const UNDER_THE_CARD: Components = { h1: "h3", h2: "h4", h3: "h5" };

const FORMATS = { md: "Markdown", html: "HTML", json: "JSON" };

export default function Postmortem({ id }: { id: string }): ReactNode {
  const postmortem = usePostmortem(id);
  const saving = useMutation({
    mutationFn: (format: string) =>
      download(route`/incidents/${id}/postmortem?format=${format}`, `${id}-postmortem.${format}`),
  });
  const save = Object.entries(FORMATS).map(([format, name]) => (
    <Button key={format} icon={Download} aria-label={`Download as ${name}`} onClick={() => saving.mutate(format)}>
      {name}
    </Button>
  ));
  return (
    <Card title="Postmortem" icon={FileText} aside={save}>
      <Failure error={saving.error} />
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
