// A Teltonika tracker that speaks Codec 8 over TCP.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";

export type Fix = {
  /** Milliseconds since 1970. */
  time: number;
  lat: number;
  lon: number;
  speedKmh: number;
  isEngineOn?: boolean;
  rpm?: number;
  brakesHarshly?: boolean;
};

const CODEC_8 = 0x08;
const [IGNITION, GREEN_DRIVING, ENGINE_SPEED] = [239, 253, 85];
const MOST_RECORDS = 25;

function bigEndian(value: number, bytes: number): number[] {
  const buffer = Buffer.alloc(8);
  buffer.writeBigInt64BE(BigInt(Math.round(value)));
  return [...buffer.subarray(8 - bytes)];
}

function record({ time, lat, lon, speedKmh, isEngineOn = true, rpm, brakesHarshly }: Fix): number[] {
  const [priority, altitude, heading, satellites] = [0, 10, 0, 9];
  const oneByte = [[IGNITION, Number(isEngineOn)], ...(brakesHarshly ? [[GREEN_DRIVING, 2]] : [])];
  const twoBytes = rpm === undefined ? [] : [[ENGINE_SPEED, ...bigEndian(rpm, 2)]];
  return [
    [...bigEndian(time, 8), priority, ...bigEndian(lon * 1e7, 4), ...bigEndian(lat * 1e7, 4)],
    [...bigEndian(altitude, 2), ...bigEndian(heading, 2), satellites, ...bigEndian(speedKmh, 2)],
    [brakesHarshly ? GREEN_DRIVING : 0, oneByte.length + twoBytes.length],
    ...[oneByte, twoBytes, [], []].map((elements) => [elements.length, ...elements.flat()]),
  ].flat();
}

/** CRC-16/ARC */
function checksum(bytes: number[]): number {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >> 1) ^ 0xa001 : crc >> 1;
  }
  return crc;
}

function packet(fixes: Fix[]): number[] {
  const body = [CODEC_8, fixes.length, ...fixes.flatMap(record), fixes.length];
  return [0, 0, 0, 0, ...bigEndian(body.length, 4), ...body, ...bigEndian(checksum(body), 4)];
}

/** Logs in and sends the fixes. It is false if the service does not know the device yet. */
export async function upload(address: string, imei: string, fixes: Fix[]): Promise<boolean> {
  const { hostname, port } = new URL(`tcp://${address}`);
  const socket = connect(Number(port), hostname);
  async function exchange(bytes: number[]) {
    socket.write(Uint8Array.from(bytes));
    const [reply] = await once(socket, "data");
    return reply.at(-1);
  }
  try {
    if ((await exchange([...bigEndian(imei.length, 2), ...Buffer.from(imei)])) !== 1) return false;
    for (let sent = 0; sent < fixes.length; sent += MOST_RECORDS) {
      const some = fixes.slice(sent, sent + MOST_RECORDS);
      assert.equal(await exchange(packet(some)), some.length);
    }
    return true;
  } finally {
    socket.destroy();
  }
}
