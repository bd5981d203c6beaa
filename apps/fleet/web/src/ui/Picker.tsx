import "./picker.css";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { common } from "../i18n/common.ts";
import { compareNames, searchable } from "../i18n/format.ts";

type Item = { id: number; name: string };

type Props = {
  label: string;
  items: readonly Item[];
  value: number | null;
  onValue: (id: number | null) => void;
  /** The words for choosing nothing, such as "All vehicles". Without them, that cannot be chosen. */
  none?: string;
  required?: boolean;
  /** As a `Field` gives it. */
  id?: string;
};

const MOST_OPTIONS = 50;

function matching(items: readonly Item[], typed: string) {
  const wanted = searchable(typed);
  const found = items.filter(({ name }) => searchable(name).includes(wanted));
  return found.sort((a, b) => compareNames(a.name, b.name));
}

/** Chooses one of many named things, by typing a part of its name. */
export function Picker({ label, items, value, onValue, none, ...input }: Props) {
  const listId = useId();
  const list = useRef<HTMLDivElement>(null);
  /** Null while the list is closed. */
  const [typed, setTyped] = useState<string | null>(null);
  const [active, setActive] = useState(0);
  const isOpen = typed !== null;
  const found = isOpen ? matching(items, typed) : [];
  const options = [...(none && typed === "" ? [{ id: null, name: none }] : []), ...found.slice(0, MOST_OPTIONS)];
  const chosenName = items.find(({ id }) => id === value)?.name;

  useLayoutEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active, isOpen]);

  function open(text: string) {
    setTyped(text);
    setActive(0);
  }

  function choose(id: number | null) {
    setTyped(null);
    onValue(id);
  }

  function onKeyDown(event: KeyboardEvent) {
    // While Japanese or Chinese is being composed, these keys belong to the input method.
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !isOpen) open("");
    else if (step) setActive(Math.max(0, Math.min(options.length - 1, active + step)));
    else if (event.key === "Enter" && options[active]) choose(options[active].id);
    else if (event.key === "Escape" && isOpen) setTyped(null);
    else return;
    event.preventDefault();
  }

  return (
    <div class="picker">
      <input
        {...input}
        type="text"
        role="combobox"
        autocomplete="off"
        aria-label={label}
        aria-expanded={isOpen}
        aria-controls={listId}
        aria-activedescendant={isOpen ? `${listId}-${active}` : undefined}
        placeholder={chosenName ?? none ?? common.search}
        value={typed ?? chosenName ?? ""}
        onFocus={(event) => event.currentTarget.select()}
        onClick={() => isOpen || open("")}
        onInput={(event) => open(event.currentTarget.value)}
        onBlur={() => setTyped(null)}
        onKeyDown={onKeyDown}
      />
      {isOpen && (
        <div
          ref={list}
          id={listId}
          role="listbox"
          aria-label={label}
          tabIndex={-1}
          onMouseDown={(event) => event.preventDefault()}
        >
          {options.map(({ id, name }, index) => (
            <button
              key={id}
              id={`${listId}-${index}`}
              type="button"
              role="option"
              class="truncate"
              tabIndex={-1}
              aria-selected={index === active}
              onClick={() => choose(id)}
            >
              {name}
            </button>
          ))}
          {options.length === 0 && <small>{common.noMatch}</small>}
          {found.length > MOST_OPTIONS && <small>{common.typeForMore}</small>}
        </div>
      )}
    </div>
  );
}
