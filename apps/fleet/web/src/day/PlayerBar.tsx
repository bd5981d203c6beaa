import { Pause, Play } from "lucide-preact";
import { common } from "../i18n/common.ts";
import { formatSeconds } from "../i18n/format.ts";
import { Button } from "../ui/Button.tsx";
import { Select } from "../ui/Field.tsx";
import type { Player } from "./player.ts";
import { words } from "./words.ts";

const SPEEDS = [1, 10, 60, 300, 900].map((value) => ({ value, label: `${value}×` }));
const KEY_STEPS_MS: Record<string, number> = { ArrowLeft: -15_000, ArrowRight: 15_000, ArrowDown: -15_000, ArrowUp: 15_000 };

export function PlayerBar({ player }: { player: Player }) {
  const isPlaying = player.isPlaying.value;
  const time = player.time.value;
  const { from, to } = player.whole.value;

  // The input's own step, a second, would take all day.
  function onKeyDown(event: KeyboardEvent) {
    const step = KEY_STEPS_MS[event.key];
    if (!step) return;
    event.preventDefault();
    player.seek(time + step);
  }

  return (
    <div class="player-bar no-print">
      <Button
        variant="primary"
        icon={isPlaying ? Pause : Play}
        label={isPlaying ? words.pause : words.play}
        onClick={() => (isPlaying ? player.pause() : player.play())}
      />
      <strong>{formatSeconds(time)}</strong>
      <input
        type="range"
        aria-label={common.time}
        aria-valuetext={formatSeconds(time)}
        min={0}
        max={Math.ceil((to - from) / 1000)}
        value={Math.round((time - from) / 1000)}
        onInput={(event) => player.seek(from + event.currentTarget.valueAsNumber * 1000)}
        onKeyDown={onKeyDown}
      />
      <Select
        aria-label={words.playSpeed}
        value={player.speed.value}
        options={SPEEDS}
        onValue={(speed) => {
          player.speed.value = speed;
        }}
      />
    </div>
  );
}
