//! Assembles and parses transactions with no server: from LogMiner's rows to typed columns, on one thread.

use std::time::Instant;

use karez_core::{Change, Column, DataType, Extract, Op, Schema, SourceTable, TableName, Tracked};
use karez_oracle::offline::{Commits, Row, Statement, Traits, Transactions, add, code};
use karez_sql::cdc::{Identity, Images};

const NAMES: [&str; 9] = ["ID", "CUSTOMER", "STATUS", "TOTAL", "PLACED", "PRIORITY", "CLERK", "SHIPPING", "REMARK"];

fn orders() -> Images {
    use DataType as T;
    let types = [
        T::Int64,
        T::Int32,
        T::TEXT,
        T::decimal(15, 2),
        T::Timestamp { digits: 0 },
        T::TEXT,
        T::TEXT,
        T::Int32,
        T::TEXT,
    ];
    let columns = NAMES.into_iter().zip(types).map(|(name, data_type)| Column::new(name, data_type)).collect();
    let table = SourceTable {
        id: 0,
        name: TableName::bare("ORDERS"),
        untyped: false,
        repeatable: false,
        starts_over: false,
        extract: Extract::Follow,
        schema: Schema { columns, key: vec![0] },
        ops: Op::ALL.into(),
        format: Default::default(),
        detail: String::new(),
    };
    let identity = Identity { key: vec![0], is_deferred: true, has_history: true };
    Images::new(
        vec![Tracked { marks: Default::default(), table, state: String::new(), key: vec![0] }],
        vec![identity],
        false,
        true,
    )
}

/// Three quarters updates, and an eighth each inserts and deletes.
fn statement(id: u64) -> (u8, String) {
    let (date, remark) = (
        format!("TO_DATE('1996-01-{:02} 00:00:00', 'YYYY-MM-DD HH24:MI:SS')", 1 + id % 28),
        "'furiously regular deposits sleep slyly among them'",
    );
    let values = [
        &format!("'{id}'"),
        "'36901'",
        "'O'",
        &format!("'{}.29'", id * 7),
        &date,
        "'5-LOW'",
        "'Clerk#000000951'",
        "'0'",
        remark,
    ];
    let terms: Vec<String> = NAMES.iter().zip(values).map(|(name, value)| format!("\"{name}\" = {value}")).collect();
    let (table, old) = ("\"SALES\".\"ORDERS\"", terms.join(" and "));
    match id % 8 {
        0 => (code::INSERT, format!("insert into {table}(\"{}\") values ({});", NAMES.join("\",\""), values.join(","))),
        1 => (code::DELETE, format!("delete from {table} where {old};")),
        _ => (code::UPDATE, format!("update {table} set \"TOTAL\" = '{id}.5', \"SHIPPING\" = '1' where {old};")),
    }
}

/// `open` transactions at a time, of `size` changes each.
fn run(changes: u64, size: u64, open: u64) {
    let statements: Vec<_> = (0..10_000).map(statement).collect();
    let (mut transactions, mut images) = (Transactions::new(Commits::default()), orders());
    let (started, mut arrived) = (Instant::now(), 0);
    let mut drain = |images: &mut Images| {
        images.flush_all().unwrap();
        for change in images.changes.drain(..) {
            let Change::Rows { batch, .. } = change else { panic!("only rows were logged") };
            arrived += batch.changes() as u64;
        }
    };
    for scn in 0..changes {
        let ((code, sql), turn) = (&statements[scn as usize % statements.len()], scn / open);
        let statement = Statement { scn, table: 0, code: *code, row_id: [b'B'; 18], sql: sql.as_bytes() };
        let mut row = Row { thread: 1, xid: ((scn % open) << 32) | (turn / size), is_undo: false, statement };
        transactions.take(&row).unwrap();
        row.statement.code = code::COMMIT;
        let Some(mut committed) = (turn % size == size - 1).then(|| transactions.take(&row).unwrap()).flatten() else {
            continue;
        };
        while let Some(statement) = committed.statements.pop().unwrap() {
            add(statement.code, statement.sql, &Traits::default(), images.of(0)).unwrap();
            images.bytes += statement.sql.len();
            if images.bytes > 1 << 20 {
                drain(&mut images);
            }
        }
        images.end_transaction();
    }
    drain(&mut images);
    assert_eq!(arrived, changes);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
    let rate = changes as f64 / started.elapsed().as_secs_f64();
    println!("  {changes} changes, {size} to a transaction, {open} open: {rate:.0} a second, peak {peak}");
}

fn main() {
    run(5_000_000, 1, 1);
    run(5_000_000, 100, 50);
    run(5_000_000, 5_000_000, 1);
}
