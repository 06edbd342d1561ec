//! Calls on a single row.

use bytes::Bytes;
use prost::Message;

use crate::batch::WriteOptions;
use crate::rpc::Service;
use crate::{Client, Mutations, Region, Result, Row, Scan, Scanner, TableName, proto};

const EQUAL: i32 = 2;

/// A cell of the row that is changed must have this value. An empty one also matches a missing cell.
pub struct Condition<'a> {
    pub family: &'a [u8],
    pub qualifier: &'a [u8],
    pub value: &'a [u8],
}

impl Client {
    /// The first row of a scan.
    pub fn first(&self, table: &TableName, scan: Scan) -> Result<Option<Row>> {
        Ok(Scanner::new(table, scan).next(self, 1)?.pop())
    }

    /// Applies one mutation, durably, if the condition holds, and returns whether it did.
    /// A try whose reply is lost is repeated, and by then the mutation itself may have broken the condition.
    pub fn check_and_mutate(&self, table: &TableName, condition: &Condition, mutations: Mutations) -> Result<bool> {
        let [mutation] = &mutations.list[..] else { panic!("one mutation is atomic, and several are not") };
        let cells = Bytes::from(mutations.bytes);
        let mutation = WriteOptions::default().message(mutation, &cells);
        let comparator = proto::BinaryComparator {
            comparable: proto::Comparable { value: Bytes::copy_from_slice(condition.value) },
        };
        let condition = proto::Condition {
            row: mutation.row.clone(),
            family: Bytes::copy_from_slice(condition.family),
            qualifier: Bytes::copy_from_slice(condition.qualifier),
            comparison: EQUAL,
            comparator: proto::NamedBytes {
                name: "org.apache.hadoop.hbase.filter.BinaryComparator".into(),
                value: comparator.encode_to_vec().into(),
            },
        };
        self.retrying(|| {
            let regions = self.cached_regions(table)?;
            let region = &regions[Region::find(&regions, &mutation.row)];
            let request = proto::MutateRequest {
                region: region.specifier(),
                mutation: mutation.clone(),
                condition: condition.clone(),
            };
            let pending =
                self.connection(&region.server, Service::Client)?.send("Mutate", &request, &[&cells], None)?;
            Ok(pending.wait::<proto::MutateResponse>()?.0.processed)
        })
    }
}
