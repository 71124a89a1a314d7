import { useMutation } from "@tanstack/react-query";
import { Terminal } from "lucide-react";
import type { ReactNode } from "react";
import type { SignInLink } from "../../../src/server/views.ts";
import { post } from "../api/client.ts";
import { useSession } from "../api/queries.ts";
import { Button, Copyable } from "../ui/controls.tsx";
import { Card, Failure, PageHeader } from "../ui/layout.tsx";

/** Where `nightdesk login ADDRESS` sends people. */
export function TerminalPage(): ReactNode {
  const actor = useSession().data?.actor;
  const link = useMutation({ mutationFn: () => post<SignInLink>("/sign-in-links", {}) });
  return (
    <>
      <PageHeader title="Sign in a terminal" />
      <Card title="A one-time link" icon={Terminal}>
        <p>
          Paste it where <code>nightdesk login</code> is waiting. Whoever uses it acts as <strong>{actor}</strong>, so
          give it to nobody else.
        </p>
        {link.data ? (
          <Copyable text={link.data.url} />
        ) : (
          <div className="row">
            <Button kind="primary" disabled={link.isPending} onClick={() => link.mutate()}>
              Make the link
            </Button>
          </div>
        )}
        <Failure error={link.error} />
      </Card>
    </>
  );
}
