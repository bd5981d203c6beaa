// Writes the types of the OpenAPI document that the binary at `$FLEET` prints.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import generate, { astToString } from "openapi-typescript";

const fleet = process.env.FLEET ?? assert.fail("FLEET must be the path of the binary `fleet`");
const document = JSON.parse(execFileSync(fleet, ["openapi"], { encoding: "utf8" }));
const types = await generate(document, { defaultNonNullable: false });
writeFileSync(new URL("../src/api/schema.d.ts", import.meta.url), astToString(types));
