//! Batches as `COPY` data.

pub mod binary;
pub mod text;
