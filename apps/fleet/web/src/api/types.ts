import type { components } from "./schema.d.ts";

export type Schemas = components["schemas"];

export type Company = Schemas["Company"];
export type Me = Schemas["Me"];
export type Position = Schemas["Position"];
export type Role = Me["role"];
export type Score = Schemas["Score"];
export type Site = Schemas["Site"];
export type Summary = Schemas["Summary"];
export type Tiles = Schemas["Tiles"];
export type TimeLeft = Schemas["TimeLeft"];
export type Violation = Schemas["Violation"];
export type WorkSheet = Schemas["WorkSheet"];
export type Zone = Schemas["Zone"];
