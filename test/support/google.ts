import { createVerify, generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/** A made-up service account. Its key signs its own tokens, so the SDK calls nobody. */
export function serviceAccount(folder: string, project: string) {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const keyFile = join(folder, "service-account.json");
  const key = {
    type: "service_account",
    project_id: project,
    client_email: `nightdesk@${project}.iam.gserviceaccount.com`,
    private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
  };
  writeFileSync(keyFile, JSON.stringify(key));
  return {
    environment: { GOOGLE_APPLICATION_CREDENTIALS: keyFile },
    /** The scope of a token that this account signed and that has not expired. */
    scopeOf(authorization = ""): string | undefined {
      const [header, claims = "", signature = ""] = authorization.replace("Bearer ", "").split(".");
      if (!createVerify("RSA-SHA256").update(`${header}.${claims}`).verify(publicKey, signature, "base64url")) return;
      const { scope, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
      return exp * 1000 > Date.now() ? scope : undefined;
    },
  };
}
