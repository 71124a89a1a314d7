export const TOKEN = "test-administrator-token";

/** The API of a running server. Paths are below /api/v1. */
export function apiAt(url: string, token: string | null = TOKEN) {
  const send = (method: string, path: string, body?: unknown) =>
    fetch(`${url}/api/v1${path}`, {
      method,
      headers: {
        ...(token === null ? {} : { authorization: `Bearer ${token}` }),
        ...(body === undefined ? {} : { "content-type": "application/json" }),
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
  const text = async (method: string, path: string, body?: unknown) => {
    const response = await send(method, path, body);
    if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
    return response.text();
  };
  return {
    send,
    text: (path: string) => text("GET", path),
    get: async (path: string) => JSON.parse(await text("GET", path)),
    post: async (path: string, body: unknown = {}) => JSON.parse(await text("POST", path, body)),
  };
}
