/** Sends a request to the API. It rejects with a message that people can read. */
export async function callApi<Answer>(method: string, url: string, body?: BodyInit): Promise<Answer> {
  const response = await fetch(url, { method, body }).catch(() => {
    throw new Error('Smelt cannot be reached. Check your connection, then try again.');
  });
  const text = await response.text();
  if (!response.ok) throw new Error(detailOf(response.status, text));
  return text ? JSON.parse(text) : (undefined as Answer);
}

/** A router or a proxy may answer in place of the API, and not with JSON. */
export function detailOf(status: number, body: string): string {
  if (status === 401) return 'You are signed out. Reload the page to sign in again.';
  try {
    return JSON.parse(body).detail;
  } catch {
    return `Smelt answered with status ${status}. Try again in a moment.`;
  }
}
