//! The messages that this client uses, with only the fields that it uses. The numbers are the protocol's.
//! A `required` field is always sent, and is zero or empty when a reply leaves it out.

use bytes::Bytes;
use prost::Message;

// Framing

#[derive(Clone, Message)]
pub struct ConnectionHeader {
    #[prost(message, required, tag = "1")]
    pub user: UserInformation,
    #[prost(string, required, tag = "2")]
    pub service: String,
    #[prost(string, required, tag = "3")]
    pub codec: String,
    #[prost(message, required, tag = "5")]
    pub version: VersionInfo,
}

#[derive(Clone, Message)]
pub struct UserInformation {
    #[prost(string, required, tag = "1")]
    pub name: String,
}

#[derive(Clone, Message)]
pub struct VersionInfo {
    #[prost(string, required, tag = "1")]
    pub version: String,
    #[prost(string, required, tag = "2")]
    pub url: String,
    #[prost(string, required, tag = "3")]
    pub revision: String,
    #[prost(string, required, tag = "4")]
    pub user: String,
    #[prost(string, required, tag = "5")]
    pub date: String,
    #[prost(string, required, tag = "6")]
    pub checksum: String,
    #[prost(uint32, required, tag = "7")]
    pub major: u32,
    #[prost(uint32, required, tag = "8")]
    pub minor: u32,
}

#[derive(Clone, Message)]
pub struct RequestHeader {
    #[prost(uint32, required, tag = "1")]
    pub call_id: u32,
    #[prost(string, required, tag = "3")]
    pub method: String,
    #[prost(bool, required, tag = "4")]
    pub has_parameter: bool,
    #[prost(message, optional, tag = "5")]
    pub cells: Option<CellBlockMeta>,
    #[prost(uint32, optional, tag = "6")]
    pub priority: Option<u32>,
    #[prost(uint32, required, tag = "7")]
    pub timeout_ms: u32,
}

#[derive(Clone, Message)]
pub struct ResponseHeader {
    #[prost(uint32, required, tag = "1")]
    pub call_id: u32,
    #[prost(message, optional, tag = "2")]
    pub exception: Option<Exception>,
}

#[derive(Clone, Message)]
pub struct CellBlockMeta {
    #[prost(uint32, required, tag = "1")]
    pub length: u32,
}

#[derive(Clone, Message)]
pub struct Exception {
    #[prost(string, required, tag = "1")]
    pub class: String,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub trace: Bytes,
    #[prost(bool, required, tag = "5")]
    pub do_not_retry: bool,
}

#[derive(Clone, Message)]
pub struct Empty {}

// Names and places

#[derive(Clone, Message)]
pub struct TableName {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub namespace: Bytes,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub qualifier: Bytes,
}

#[derive(Clone, Message)]
pub struct ServerName {
    #[prost(string, required, tag = "1")]
    pub host: String,
    #[prost(uint32, required, tag = "2")]
    pub port: u32,
    #[prost(uint64, required, tag = "3")]
    pub start_code: u64,
}

#[derive(Clone, Message)]
pub struct ServerHolder {
    #[prost(message, required, tag = "1")]
    pub server: ServerName,
}

#[derive(Clone, Message)]
pub struct ServerInfoResponse {
    #[prost(message, required, tag = "1")]
    pub info: ServerHolder,
}

#[derive(Clone, Message)]
pub struct RegionSpecifier {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub name: Bytes,
}

#[derive(Clone, Message)]
pub struct RegionInfo {
    #[prost(uint64, required, tag = "1")]
    pub id: u64,
    #[prost(bytes = "bytes", required, tag = "3")]
    pub start: Bytes,
    #[prost(bytes = "bytes", required, tag = "4")]
    pub end: Bytes,
    #[prost(bool, required, tag = "5")]
    pub offline: bool,
    #[prost(bool, required, tag = "6")]
    pub split: bool,
}

#[derive(Clone, Message)]
pub struct NamedBytes {
    #[prost(string, required, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub value: Bytes,
}

// Writing

#[derive(Clone, Message)]
pub struct Mutation {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub row: Bytes,
    #[prost(int32, required, tag = "2")]
    pub kind: i32,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<NamedBytes>,
    #[prost(int32, required, tag = "6")]
    pub durability: i32,
    #[prost(int32, required, tag = "8")]
    pub cell_count: i32,
}

#[derive(Clone, Message)]
pub struct Action {
    #[prost(uint32, required, tag = "1")]
    pub index: u32,
    #[prost(message, required, tag = "2")]
    pub mutation: Mutation,
}

#[derive(Clone, Message)]
pub struct RegionAction {
    #[prost(message, required, tag = "1")]
    pub region: RegionSpecifier,
    #[prost(message, repeated, tag = "3")]
    pub actions: Vec<Action>,
}

#[derive(Clone, Message)]
pub struct MultiRequest {
    #[prost(message, repeated, tag = "1")]
    pub regions: Vec<RegionAction>,
}

#[derive(Clone, Message)]
pub struct ActionResult {
    #[prost(uint32, required, tag = "1")]
    pub index: u32,
    #[prost(message, optional, tag = "3")]
    pub exception: Option<NamedBytes>,
}

#[derive(Clone, Message)]
pub struct RegionResult {
    #[prost(message, repeated, tag = "1")]
    pub actions: Vec<ActionResult>,
    #[prost(message, optional, tag = "2")]
    pub exception: Option<NamedBytes>,
}

#[derive(Clone, Message)]
pub struct MultiResponse {
    #[prost(message, repeated, tag = "1")]
    pub regions: Vec<RegionResult>,
}

#[derive(Clone, Message)]
pub struct Comparable {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub value: Bytes,
}

#[derive(Clone, Message)]
pub struct BinaryComparator {
    #[prost(message, required, tag = "1")]
    pub comparable: Comparable,
}

#[derive(Clone, Message)]
pub struct Condition {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub row: Bytes,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub family: Bytes,
    #[prost(bytes = "bytes", required, tag = "3")]
    pub qualifier: Bytes,
    #[prost(int32, required, tag = "4")]
    pub comparison: i32,
    #[prost(message, required, tag = "5")]
    pub comparator: NamedBytes,
}

#[derive(Clone, Message)]
pub struct MutateRequest {
    #[prost(message, required, tag = "1")]
    pub region: RegionSpecifier,
    #[prost(message, required, tag = "2")]
    pub mutation: Mutation,
    #[prost(message, required, tag = "3")]
    pub condition: Condition,
}

#[derive(Clone, Message)]
pub struct MutateResponse {
    #[prost(bool, required, tag = "2")]
    pub processed: bool,
}

#[derive(Clone, Message)]
pub struct FlushRequest {
    #[prost(message, required, tag = "1")]
    pub region: RegionSpecifier,
    #[prost(bool, required, tag = "3")]
    pub write_marker: bool,
}

#[derive(Clone, Message)]
pub struct FlushResponse {
    #[prost(bool, required, tag = "2")]
    pub flushed: bool,
    #[prost(bool, required, tag = "3")]
    pub wrote_marker: bool,
}

// Reading

#[derive(Clone, Message)]
pub struct Column {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub family: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub qualifiers: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub struct TimeRange {
    #[prost(uint64, optional, tag = "1")]
    pub from: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub to: Option<u64>,
}

#[derive(Clone, Message)]
pub struct Scan {
    #[prost(message, repeated, tag = "1")]
    pub columns: Vec<Column>,
    #[prost(bytes = "bytes", required, tag = "3")]
    pub start: Bytes,
    #[prost(bytes = "bytes", required, tag = "4")]
    pub stop: Bytes,
    #[prost(message, required, tag = "6")]
    pub time_range: TimeRange,
    #[prost(bool, required, tag = "8")]
    pub cache_blocks: bool,
    #[prost(uint64, required, tag = "10")]
    pub max_bytes: u64,
    #[prost(bool, required, tag = "21")]
    pub include_start: bool,
    #[prost(bool, required, tag = "22")]
    pub include_stop: bool,
    #[prost(bool, required, tag = "24")]
    pub need_cursor: bool,
}

#[derive(Clone, Message)]
pub struct ScanRequest {
    #[prost(message, required, tag = "1")]
    pub region: RegionSpecifier,
    #[prost(message, required, tag = "2")]
    pub scan: Scan,
    #[prost(uint32, required, tag = "4")]
    pub rows: u32,
    #[prost(bool, required, tag = "5")]
    pub close: bool,
    #[prost(bool, required, tag = "7")]
    pub handles_partials: bool,
    #[prost(bool, required, tag = "8")]
    pub handles_heartbeats: bool,
}

#[derive(Clone, Message)]
pub struct Cursor {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub row: Bytes,
}

#[derive(Clone, Message)]
pub struct ScanResponse {
    #[prost(uint32, repeated, tag = "1")]
    pub cells_per_row: Vec<u32>,
    #[prost(bool, repeated, tag = "7")]
    pub partial: Vec<bool>,
    #[prost(bool, optional, tag = "8")]
    pub more_in_region: Option<bool>,
    #[prost(message, optional, tag = "12")]
    pub cursor: Option<Cursor>,
}

// Tables

#[derive(Clone, Message)]
pub struct Family {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub name: Bytes,
}

#[derive(Clone, Message)]
pub struct TableSchema {
    #[prost(message, required, tag = "1")]
    pub name: TableName,
    #[prost(message, repeated, tag = "3")]
    pub families: Vec<Family>,
}

#[derive(Clone, Message)]
pub struct DescriptorsRequest {
    #[prost(message, repeated, tag = "1")]
    pub names: Vec<TableName>,
}

#[derive(Clone, Message)]
pub struct DescriptorsResponse {
    #[prost(message, repeated, tag = "1")]
    pub tables: Vec<TableSchema>,
}

#[derive(Clone, Message)]
pub struct TableRequest {
    #[prost(message, required, tag = "1")]
    pub name: TableName,
}

#[derive(Clone, Message)]
pub struct TableState {
    #[prost(int32, required, tag = "1")]
    pub state: i32,
}

#[derive(Clone, Message)]
pub struct TableStateResponse {
    #[prost(message, required, tag = "1")]
    pub state: TableState,
}

#[derive(Clone, Message)]
pub struct CreateTableRequest {
    #[prost(message, required, tag = "1")]
    pub schema: TableSchema,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub split_keys: Vec<Bytes>,
}

#[derive(Clone, Message)]
pub struct TruncateRequest {
    #[prost(message, required, tag = "1")]
    pub name: TableName,
    #[prost(bool, required, tag = "2")]
    pub keep_splits: bool,
}

#[derive(Clone, Message)]
pub struct Namespace {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub name: Bytes,
}

#[derive(Clone, Message)]
pub struct CreateNamespaceRequest {
    #[prost(message, required, tag = "1")]
    pub namespace: Namespace,
}

#[derive(Clone, Message)]
pub struct Procedure {
    #[prost(uint64, optional, tag = "1")]
    pub id: Option<u64>,
}

#[derive(Clone, Message)]
pub struct JavaException {
    #[prost(string, required, tag = "1")]
    pub class: String,
    #[prost(string, required, tag = "2")]
    pub message: String,
}

#[derive(Clone, Message)]
pub struct ForeignException {
    #[prost(message, required, tag = "2")]
    pub exception: JavaException,
}

#[derive(Clone, Message)]
pub struct ProcedureResult {
    #[prost(int32, required, tag = "1")]
    pub state: i32,
    #[prost(message, optional, tag = "5")]
    pub failure: Option<ForeignException>,
}
