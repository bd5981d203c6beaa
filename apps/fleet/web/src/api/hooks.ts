import { useEffect, useState } from "preact/hooks";

export type Load<T> = {
  /** After `reload`, it stays until there is a new one. When the inputs change, it goes at once. */
  data: T | undefined;
  error: unknown;
  isLoading: boolean;
  reload: () => void;
};

/** Calls `load` at first, and whenever `inputs` change. They must be plain data. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], { refreshMs = 0 } = {}): Load<T> {
  const key = JSON.stringify(inputs);
  const [turn, setTurn] = useState(0);
  const [result, setResult] = useState<{ key: string; turn: number; data?: T; error?: unknown }>();
  const reload = () => setTurn((turn) => turn + 1);

  useEffect(() => {
    let isWanted = true;
    let timer: number | undefined;
    const refresh = () => {
      if (document.hidden) timer = setTimeout(refresh, 1000);
      else reload();
    };
    load()
      .then(
        (data) => isWanted && setResult({ key, turn, data }),
        (error) => isWanted && setResult((last) => ({ key, turn, error, data: last?.key === key ? last.data : undefined })),
      )
      .then(() => {
        if (isWanted && refreshMs) timer = setTimeout(refresh, refreshMs);
      });
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, turn, refreshMs]);

  const current = result?.key === key ? result : undefined;
  return { data: current?.data, error: current?.error, isLoading: current?.turn !== turn, reload };
}

/** Runs something that the user asks for, and keeps whether it is under way and how it failed. */
export function useAction<Values extends unknown[]>(act: (...values: Values) => unknown) {
  const [state, setState] = useState<{ isBusy: boolean; error?: unknown }>({ isBusy: false });
  async function run(...values: Values) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await act(...values);
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error });
    }
  }
  return { ...state, run };
}
