use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::http::Access::{Admin, LoggedIn};
use crate::http::{Call, Nothing, Routes};
use crate::problem::{Problem, Reply, check_name};
use crate::store::{Cluster, ClusterDraft, Stored};

const PATIENCE: Duration = Duration::from_secs(3);

pub fn add(routes: &mut Routes) {
    routes.add("GET /api/clusters", LoggedIn, "List the Flink clusters, with their free slots", |call, Nothing {}| {
        let clusters = call.app.store.clusters()?.into_iter().map(|cluster| std::thread::spawn(|| ask(cluster)));
        Ok(clusters.collect::<Vec<_>>().into_iter().filter_map(|asking| asking.join().ok()).collect::<Vec<_>>())
    });
    routes.add("POST /api/clusters", Admin, "Register a Flink cluster", |call, cluster| save(call, None, cluster));
    routes.add("PUT /api/clusters/{id}", Admin, "Change a Flink cluster", |call, cluster| {
        call.app.store.cluster_url(call.id()).and_then(|_| save(call, Some(call.id()), cluster))
    });
    routes.add("DELETE /api/clusters/{id}", Admin, "Forget a Flink cluster", |call, Nothing {}| {
        super::refuse_if_used(call.app, |task| Ok(task.outline.cluster == Some(call.id())))?;
        call.app.store.delete_cluster(call.id()).map(|()| Nothing {})
    });
}

#[derive(Serialize, JsonSchema)]
struct ClusterState {
    #[serde(flatten)]
    cluster: Cluster,
    reachable: bool,
    version: Option<String>,
    slots: usize,
    free_slots: usize,
    error: Option<String>,
}

fn ask(cluster: Cluster) -> ClusterState {
    match karez_flink::Cluster::new(&cluster.body.url, PATIENCE).and_then(|flink| flink.overview()) {
        Ok(karez_flink::Overview { version, slots, free_slots }) => {
            ClusterState { cluster, reachable: true, version: Some(version), slots, free_slots, error: None }
        }
        Err(error) => ClusterState {
            cluster,
            reachable: false,
            version: None,
            slots: 0,
            free_slots: 0,
            error: Some(error.message),
        },
    }
}

fn save(call: &Call, id: Option<i64>, body: ClusterDraft) -> Reply<ClusterState> {
    check_name(&body.name)?;
    karez_flink::Cluster::new(&body.url, PATIENCE).map_err(|error| Problem::from(error).at("/url"))?;
    Ok(ask(Stored { id: call.app.store.save_cluster(id, &body)?, body }))
}
