// A browser may deny a page its storage. What is to be remembered is then forgotten.
export function recall(key: string): string | null {
  try {
    return localStorage.getItem(`jobfit-${key}`);
  } catch {
    return null;
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`jobfit-${key}`, value);
  } catch {
    // See above.
  }
}
