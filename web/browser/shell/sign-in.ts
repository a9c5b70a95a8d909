/** A token that was pasted into a link unescaped may hold a stray percent sign. */
function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Signs in with the link `/#token=TOKEN`. A browser never sends the fragment of an address, so no server can log it.
 * The token goes in the body of the sign-in form, and is removed from the address bar.
 */
export function signInByLink(): void {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, '', location.pathname + location.search);
  const field = document.querySelector<HTMLInputElement>('form[action="/sign-in"] [name=token]');
  if (!field) return;
  field.value = unescaped(token);
  field.form?.submit();
}
