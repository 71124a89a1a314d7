import { Users } from "lucide-react";
import type { ReactNode } from "react";
import { token } from "../api/client.ts";
import { Notice } from "../ui/layout.tsx";

/** The public demo marks the page that it serves. */
export const IS_PUBLIC_DEMO = "public" in document.documentElement.dataset;

/** It asks for no credential, and takes a number in place of one to tell visitors apart. */
export function joinPublicDemo(): void {
  if (IS_PUBLIC_DEMO && !/^\d{4}$/.test(token.get())) token.set(`${1000 + Math.floor(Math.random() * 9000)}`);
}

export function PublicDemoNotice(): ReactNode {
  if (!IS_PUBLIC_DEMO) return null;
  return (
    <Notice tone="neutral" icon={Users}>
      <strong>Public demo.</strong> Everyone shares this shop and sees what you type. It starts afresh a few minutes
      after the last change.
    </Notice>
  );
}
