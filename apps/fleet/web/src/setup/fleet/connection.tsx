// What a device has to be told.

import { site } from "../../app/session.ts";
import { CopyField } from "../../ui/CopyField.tsx";
import { Notice } from "../../ui/Feedback.tsx";
import { protocolHints, protocolNames, words } from "./words.ts";

export type Protocol = keyof typeof protocolNames;

export const PROTOCOLS = Object.keys(protocolNames) as Protocol[];

/** 32 signs that are easy to tell apart and to type on a phone. */
const SIGNS = "23456789abcdefghijkmnpqrstuvwxyz";

/** A phone's id is all that it proves itself with. This one has 80 random bits. */
export const newPhoneId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => SIGNS[byte % 32]).join("");

export function ServerAddress({ protocol, hasHint = true }: { protocol: Protocol; hasHint?: boolean }) {
  const port = String(site.value?.ports[protocol]);
  const hint = hasHint && protocolHints[protocol];
  if (protocol === "osmand")
    return <CopyField label={words.serverUrl} hint={hint} value={`http://${location.hostname}:${port}/`} />;
  return (
    <>
      <CopyField label={words.serverAddress} value={location.hostname.replace(/^\[|\]$/g, "")} />
      <CopyField label={words.port} hint={hint} value={port} />
    </>
  );
}

export function LocalHostNotice() {
  const isLocal = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(location.hostname);
  return isLocal ? <Notice tone="warn">{words.localHost(location.hostname)}</Notice> : null;
}
