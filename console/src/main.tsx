import "@fontsource-variable/inter";
import "./ui/theme.css";
import "./ui/ui.css";
import "./ui/records.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { cache } from "./api/cache.ts";
import { App } from "./app.tsx";
import { joinPublicDemo } from "./shell/public-demo.tsx";
import { followSignInLinks } from "./shell/sign-in.tsx";
import { followTheme } from "./ui/theme.ts";

followTheme();
joinPublicDemo();
await followSignInLinks();

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={cache}>
    <App />
  </QueryClientProvider>,
);
