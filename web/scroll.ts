// A browser cannot restore the place in a view whose content is yet to be fetched.
const LONGEST_WAIT_MS = 3000;
let saving: number | undefined;

/** Call it when a view is entered. Returns what ends the wait for the view to be long enough. */
export function restoreScroll(): () => void {
  const wanted = typeof history.state === "number" ? history.state : 0;
  const observer = new ResizeObserver(() => {
    scrollTo(0, wanted);
    if (Math.abs(scrollY - wanted) < 1) observer.disconnect();
  });
  observer.observe(document.body);
  setTimeout(() => observer.disconnect(), LONGEST_WAIT_MS);
  return () => observer.disconnect();
}

export function keepScroll(): void {
  history.scrollRestoration = "manual";
  const save = () => history.replaceState(scrollY, "");
  addEventListener("scroll", () => {
    clearTimeout(saving);
    saving = setTimeout(save, 200);
  });
  addEventListener("click", save, { capture: true });
}
