import { expect, test } from 'vitest';
import { EMPTY_DRAFT, NO_RULE, type Rules } from './draft';
import { applyRule, objectNamer, readTemplate, ruledTarget, splitName, tableTemplate, targetOf } from './names';

const rules = (tables: Partial<Rules['tables']>, schema = ''): Rules => ({
  ...EMPTY_DRAFT.rules,
  schema,
  tables: { ...NO_RULE, ...tables },
});

test('a rule replaces, then changes the case, and leaves its prefix and suffix as typed', () => {
  expect(
    applyRule({ letterCase: 'LOWERCASE', prefix: 'ODS_', suffix: '_V', find: 'T.', replacement: '$&' }, 'T.A_TXT.'),
  ).toBe('ODS_$&a_tx$&_V');
});

test('a table keeps the nearest part of its name as its schema, unless a rule names one', () => {
  expect(ruledTarget(rules({ letterCase: 'LOWERCASE' }), 'DB.HR.EMP')).toBe('hr.emp');
  expect(ruledTarget(rules({ prefix: 'ods_' }, 'stage'), 'shop.orders')).toBe('stage.ods_orders');
  expect(ruledTarget(rules({}), 'orders')).toBe('orders');
  expect(targetOf(rules({}), { name: 'shop.orders' }, false)).toBe('orders');
});

test('a dot in quotes stays part of a name', () => {
  expect(splitName('shop."a.""b"')).toEqual(['shop', 'a."b']);
  expect(ruledTarget(rules({ suffix: '_x' }), 'shop."a.b"')).toBe('shop."a.b_x"');
});

test.each([rules({ prefix: 'a.' }), rules({ suffix: '_x' }, 'ods'), rules({}, '"o.s"')])(
  'a template reads back as its rules',
  (given) => {
    expect(readTemplate(tableTemplate(given) ?? '')).toEqual({ schema: given.schema, tables: given.tables });
  },
);

test.each(['sales', '${table_name}', 'ods.${database_name}_${table_name}'])(
  'the template %s is no rule',
  (template) => {
    expect(readTemplate(template)).toBeUndefined();
  },
);

test('files and topics get distinct table names', () => {
  const paths = ['a/orders.csv', 'b/Orders.csv.gz', 'orders', 'x.y.json', '.hidden'];
  expect(paths.map(objectNamer([{ name: 'orders_2' }], true))).toEqual([
    'orders',
    'Orders_3',
    'orders_4',
    'x_y',
    '_hidden',
  ]);
  expect(objectNamer([], false)('shop.orders')).toBe('shop_orders');
});
