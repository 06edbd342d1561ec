import { expect, test } from 'vitest';
import { readDelimiter, showDelimiter, splitRecords, startsWithHeader } from './records';

test('a broken JSON line stays a record of its own', () => {
  expect(splitRecords('{"a":1}\r\n{"a":\n\nnonsense\n{"a":3}', 'json')).toEqual([
    '{"a":1}',
    '{"a":',
    'nonsense',
    '{"a":3}',
  ]);
});

test('indented JSON is cut between its objects, and not at braces in strings', () => {
  const first = '{\n  "a": "}\\"",\n  "b": {"c": 1}\n}';
  expect(splitRecords(`${first}\n{"a": 2}`, 'json')).toEqual([first, '{"a": 2}']);
  expect(splitRecords('[{"a":1},{"a":2}]', 'json')).toEqual(['{"a":1}', '{"a":2}']);
});

test.each([',', '||', '\t', '\u0001', '\\'])('the delimiter %j can be shown and typed', (delimiter) => {
  expect(showDelimiter(delimiter)).toMatch(/^[ -~]+$/);
  expect(readDelimiter(showDelimiter(delimiter))).toBe(delimiter);
});

test('a header is told from a row', () => {
  const columns = [
    { name: 'id', type: 'int' },
    { name: 'city', type: 'string' },
  ];
  const layout = { name: 'm', format: 'csv' as const, delimiter: ';', columns, key: [] };
  expect([['"ID"; city'], ['1;city'], []].map((records) => startsWithHeader(records, layout))).toEqual([
    true,
    false,
    false,
  ]);
});
