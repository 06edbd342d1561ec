import { NO_RULE, TABLE_NAME, type Mapping, type NameRule, type Rules, type SourceObject } from './draft';

const SOURCE_SCHEMA = '${schema_full_name}';

function recase({ letterCase }: NameRule, name: string): string {
  if (letterCase === 'ORIGINAL') return name;
  return letterCase === 'LOWERCASE' ? name.toLowerCase() : name.toUpperCase();
}

/** Replaces, then changes the case, then adds the prefix and the suffix as they were typed. */
export function applyRule(rule: NameRule, name: string): string {
  const replaced = rule.find ? name.split(rule.find).join(rule.replacement) : name;
  return rule.prefix + recase(rule, replaced) + rule.suffix;
}

/** The sink changes the case of columns by itself. Any other rule has to list each column. */
export const listsColumns = ({ prefix, suffix, find }: NameRule) => Boolean(prefix || suffix || find);

/** Splits at the dots that are not in double quotes. */
export function splitName(name: string): string[] {
  const parts = name.match(/"(?:[^"]|"")*"|[^.]+/g) ?? [];
  return parts.map((part) => (/^".*"$/s.test(part) ? part.slice(1, -1).replaceAll('""', '"') : part));
}

const quoted = (part: string) => (/^"|\./.test(part) ? `"${part.replaceAll('"', '""')}"` : part);

export function ruledTarget({ schema, tables }: Rules, source: string): string {
  const parts = splitName(source);
  const qualifier = schema || quoted(recase(tables, parts.at(-2) ?? ''));
  const table = quoted(applyRule(tables, parts.at(-1) ?? ''));
  return qualifier ? `${qualifier}.${table}` : table;
}

/** A target that has no schemas drops that part of a name. */
export function targetOf(rules: Rules, { name, mapping }: SourceObject, hasSchemas = true): string {
  const target = mapping?.target || ruledTarget(rules, name);
  return hasSchemas ? target : quoted(splitName(target).at(-1) ?? '');
}

export function targetColumn(rules: Rules, mapping: Mapping | undefined, source: string): string {
  return mapping?.columns?.find((choice) => choice.source === source)?.target || applyRule(rules.columns, source);
}

/** The sink's `table`, which names any number of tables in one line. */
export function tableTemplate({ schema, tables }: Rules): string | undefined {
  if (!schema && !tables.prefix && !tables.suffix) return undefined;
  return `${schema || SOURCE_SCHEMA}.${quoted(tables.prefix + TABLE_NAME + tables.suffix)}`;
}

/** What that template does. It cannot replace, and its letter case is that of the columns. */
export function rulesOfTemplate(rules: Rules): Rules {
  return { ...rules, tables: { ...rules.tables, find: '', letterCase: rules.columns.letterCase } };
}

export const hasPlaceholder = (name: string) => name.includes('${');

/** The reverse of `tableTemplate`, for a template of its shape. */
export function readTemplate(template: string): Pick<Rules, 'schema' | 'tables'> | undefined {
  const [schema, table, ...more] = splitName(template);
  const [prefix, suffix, ...again] = table?.split(TABLE_NAME) ?? [];
  if (schema === undefined || prefix === undefined || suffix === undefined || more.length + again.length > 0)
    return undefined;
  const literal = schema === SOURCE_SCHEMA ? '' : quoted(schema);
  return hasPlaceholder(literal + prefix + suffix)
    ? undefined
    : { schema: literal, tables: { ...NO_RULE, prefix, suffix } };
}

/** Returns a function that names tables after topics or paths, each differently from all before it. */
export function objectNamer(objects: SourceObject[], isPath: boolean): (location: string) => string {
  const taken = new Set(objects.map(({ name }) => name.toLowerCase()));
  const lastNumber = new Map<string, number>();
  return (location) => {
    const base = isPath ? (location.split('/').at(-1) ?? '').replace(/(?<=.)\.[^.]*(\.gz|\.zst)?$/, '') : location;
    const stem = base.replaceAll('.', '_');
    let name = stem;
    while (taken.has(name.toLowerCase())) {
      const number = (lastNumber.get(stem) ?? 1) + 1;
      lastNumber.set(stem, number);
      name = `${stem}_${number}`;
    }
    taken.add(name.toLowerCase());
    return name;
  };
}
