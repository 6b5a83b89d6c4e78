// Writes src/wire.ts from the protocol's schema. With --check, fails if that file is stale.

import { readFileSync, writeFileSync } from "node:fs";

interface Schema {
  description?: string;
  $ref?: string;
  const?: unknown;
  enum?: unknown[];
  type?: string | string[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

interface Protocol {
  methods: Record<string, { params: Schema; result: Schema }>;
  $defs: Record<string, Schema>;
}

const SOURCE = new URL("../../../../docs/protocol.schema.json", import.meta.url);
const TARGET = new URL("../../src/wire.ts", import.meta.url);

function comment({ description }: Schema): string {
  return description ? `/** ${description.replace(/\s+/g, " ").replaceAll("*/", "*\\/")} */\n` : "";
}

function block(members: string[]): string {
  return `{\n${members.join("\n").replace(/^/gm, "  ")}\n}`;
}

function objectOf({ properties, required = [], additionalProperties }: Schema): string {
  if (!properties) {
    const value = typeof additionalProperties === "object" ? typeOf(additionalProperties) : "never";
    return `Record<string, ${value}>`;
  }
  return block(
    Object.entries(properties).map(([name, schema]) => {
      const key = /^\w+$/.test(name) ? name : JSON.stringify(name);
      return `${comment(schema)}${key}${required.includes(name) ? "" : "?"}: ${typeOf(schema)};`;
    }),
  );
}

function instanceOf(type: string, schema: Schema): string {
  switch (type) {
    case "object":
      return objectOf(schema);
    case "array":
      return schema.prefixItems
        ? `[${schema.prefixItems.map(typeOf).join(", ")}]`
        : `Array<${typeOf(schema.items ?? {})}>`;
    case "integer":
      return "number";
    default:
      return type;
  }
}

function typeOf(schema: Schema): string {
  const literals = schema.const === undefined ? schema.enum : [schema.const];
  const constraints = [
    schema.$ref ? [schema.$ref.replace("#/$defs/", "")] : [],
    literals?.map((literal) => JSON.stringify(literal)) ??
      [schema.type ?? []].flat().map((type) => instanceOf(type, schema)),
    (schema.oneOf ?? schema.anyOf ?? []).map(typeOf),
  ].filter((alternatives) => alternatives.length > 0);
  const unions = constraints.map((alternatives) => {
    const union = alternatives.join(" | ");
    return constraints.length > 1 && alternatives.length > 1 ? `(${union})` : union;
  });
  return unions.join(" & ") || "unknown";
}

function render({ methods, $defs }: Protocol): string {
  const signatures = Object.entries(methods).map(
    ([name, { params, result }]) =>
      `${name}: { params: ${typeOf(params)}; result: ${typeOf(result)} };`,
  );
  return [
    "// Generated from docs/protocol.schema.json by `npm run generate`. Do not edit.\n",
    `/** The daemon's methods. */\nexport type Methods = ${block(signatures)};\n`,
    ...Object.entries($defs).map(
      ([name, schema]) => `${comment(schema)}export type ${name} = ${typeOf(schema)};\n`,
    ),
  ].join("\n");
}

const types = render(JSON.parse(readFileSync(SOURCE, "utf8")));
if (!process.argv.includes("--check")) {
  writeFileSync(TARGET, types);
} else if (readFileSync(TARGET, "utf8") !== types) {
  console.error("src/wire.ts is stale; run `npm run generate`");
  process.exitCode = 1;
}
