import type { MetadataDraft } from '../api/types';

/** Cuts a sample into records. JSON may be indented over many lines, as it often is when pasted. */
export function splitRecords(text: string, format: MetadataDraft['format']): string[] {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== '');
  // Going by lines keeps a broken record from swallowing those after it.
  if (format === 'csv' || lines.every((line) => /^[^\s[\]}]/.test(line))) return lines;
  const objects = outermostObjects(text);
  return objects.length > 0 ? objects : lines;
}

function outermostObjects(text: string): string[] {
  const objects: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\\n]|\\.)*"|[{}]/g)) {
    if (token === '{' && depth++ === 0) start = index;
    if (token === '}' && depth > 0 && --depth === 0) objects.push(text.slice(start, index + 1));
  }
  return objects;
}

/** Spells out the characters that cannot be seen or typed in a text box. */
export function showDelimiter(delimiter: string): string {
  const spell = (character: string) =>
    character === '\t' ? '\\t' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return delimiter.replace(/\p{Cc}/gu, spell);
}

export function readDelimiter(shown: string): string {
  return shown.replace(/\\t|\\u(00[01][0-9a-f])/g, (_, code?: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : '\t',
  );
}

export function formatLabel({ format, delimiter }: MetadataDraft): string {
  return format === 'csv' ? `CSV "${showDelimiter(delimiter ?? '')}"` : 'JSON';
}

/** Drops what the format has no use for. The editor holds on to that, in case the format is switched back. */
export function tidied({ name, format, delimiter, columns, key }: MetadataDraft): MetadataDraft {
  return {
    name: name.trim(),
    format,
    delimiter: format === 'csv' ? delimiter : null,
    columns: columns.map((column) =>
      format === 'csv' ? { name: column.name, type: column.type } : { ...column, path: column.path || null },
    ),
    key: key.filter((part) => columns.some((column) => column.name === part)),
  };
}

export function hasCompleteColumns({ columns }: MetadataDraft): boolean {
  return columns.length > 0 && columns.every(({ name, type }) => name && type);
}

export function startsWithHeader([first]: string[], { delimiter, columns }: MetadataDraft): boolean {
  const fields = first?.split(delimiter ?? ',').map((field) => field.replaceAll('"', '').trim().toLowerCase());
  return columns.length > 0 && columns.every(({ name }, index) => fields?.[index] === name.toLowerCase());
}
