/** The result calls `act` at once, or when `pauseMs` have passed since it last did. `act` may return a longer pause. */
export function throttle(pauseMs: number, act: () => unknown): () => void {
  let isPausing = false;
  let isDue = false;
  return function call() {
    isDue = isPausing;
    if (isPausing) return;
    isPausing = true;
    const asked = act();
    setTimeout(
      () => {
        isPausing = false;
        if (isDue) call();
      },
      typeof asked === "number" ? asked : pauseMs,
    );
  };
}
