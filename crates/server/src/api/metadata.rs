use karez_formats::message::Template;
use karez_kafka::Format;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::Access::{Admin, LoggedIn};
use crate::http::{Call, Nothing, Routes};
use crate::metadata::{Metadata, MetadataColumn, RecordFormat, Sample};
use crate::problem::{Problem, Reply, check_name};
use crate::store::Stored;

pub fn add(routes: &mut Routes) {
    routes.add("GET /api/connections/{id}/metadata", LoggedIn, "List a connection's metadata", |call, Nothing {}| {
        call.app.store.connection(call.id()).and_then(|_| call.app.store.metadata(call.id()))
    });
    routes
        .add("POST /api/connections/{id}/metadata", Admin, "Add metadata", |call, metadata| save(call, None, metadata));
    routes.add(
        "PUT /api/connections/{id}/metadata/{metadata}",
        Admin,
        "Change metadata, from its tasks' next runs on",
        |call, metadata: Metadata| release(call, Some(&metadata.name)).and_then(|id| save(call, Some(id), metadata)),
    );
    routes.add("DELETE /api/connections/{id}/metadata/{metadata}", Admin, "Remove metadata", |call, Nothing {}| {
        call.app.store.delete_metadata(release(call, None)?).map(|()| Nothing {})
    });
    routes.add("GET /api/cdc-presets", LoggedIn, "The built-in CDC formats, as templates", |_, Nothing {}| {
        Ok(Format::PRESETS
            .into_iter()
            .filter_map(|format| Some(Preset { format, template: format.preset()? }))
            .collect::<Vec<_>>())
    });
    routes.add(
        "POST /api/metadata/infer",
        Admin,
        "Find the columns of a sample",
        |_, Inference { format, delimiter, sample }| {
            sample.infer(format, delimiter.as_deref()).map(|(columns, table)| Inferred { columns, table })
        },
    );
    routes.add(
        "POST /api/metadata/preview",
        Admin,
        "Read a sample through metadata",
        |_, PreviewRequest { metadata, sample }| {
            metadata.decoder(None).map_err(|problem| problem.under("/metadata"))?;
            metadata.preview(&sample)
        },
    );
}

#[derive(Serialize, JsonSchema)]
struct Preset {
    format: Format,
    template: Template,
}

#[derive(Deserialize, JsonSchema)]
struct Inference {
    format: RecordFormat,
    delimiter: Option<String>,
    #[serde(flatten)]
    sample: Sample,
}

#[derive(Serialize, JsonSchema)]
struct Inferred {
    columns: Vec<MetadataColumn>,
    /// The qualified name, where the sample is of change messages.
    table: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct PreviewRequest {
    metadata: Metadata,
    #[serde(flatten)]
    sample: Sample,
}

fn save(call: &Call, id: Option<i64>, metadata: Metadata) -> Reply<Stored<Metadata>> {
    call.app.store.connection(call.id())?;
    check_name(&metadata.name)?;
    metadata.decoder(None)?;
    Ok(Stored { id: call.app.store.save_metadata(call.id(), id, &metadata)?, body: metadata })
}

/// The id in the path, provided that no task needs a name that the metadata is about to lose.
fn release(call: &Call, new_name: Option<&str>) -> Reply<i64> {
    let stored = call.app.store.metadata(call.id())?.into_iter().find(|stored| stored.id == call.ids[1]);
    let Stored { id, body: Metadata { name, .. } } = stored.ok_or_else(|| Problem::not_found("metadata"))?;
    super::refuse_if_used(call.app, |task| {
        let names_it = |block: &crate::task::Block| {
            block.connection == Some(call.id()) && block.entries().any(|entry| entry["metadata"] == *name)
        };
        Ok(new_name != Some(&name)
            && task.outline.sources.contains(&call.id())
            && call.app.store.task(task.id)?.job.sources.iter().any(names_it))
    })?;
    Ok(id)
}
