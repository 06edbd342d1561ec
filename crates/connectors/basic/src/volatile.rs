//! Sinks that only look at rows. They have no ledger, so each run shows them everything.

use std::sync::Arc;

use karez_core::{
    Address, Batch, Commit, Finish, Ledger, LoadRequest, Result, Schema, Session, Sink, TableName, Target, TargetPlan,
    TargetState, Writer, Written,
};

pub trait Observer: Send + Sync + 'static {
    const NAME: &str;
    const SUMMARY: &str;

    fn tables(&self, _names: &[TableName]) -> Result<()> {
        Ok(())
    }

    fn schema(&self, _table: &TableName, _schema: &Schema) -> Result<()> {
        Ok(())
    }

    fn rows(&self, table: &TableName, schema: &Schema, batch: &Batch, session: &Session) -> Result<()>;

    fn total(&self, _table: &TableName, _rows: u64) -> Result<()> {
        Ok(())
    }
}

pub struct Volatile<O>(Arc<O>);

impl<O> Volatile<O> {
    pub fn new(observer: O) -> Self {
        Self(Arc::new(observer))
    }
}

struct Connection<O> {
    observer: Arc<O>,
    session: Session,
    table: Option<(TableName, Schema)>,
}

impl<O: Observer> Sink for Volatile<O> {
    fn address(&self) -> Option<Address> {
        None
    }

    fn target(&self, session: &Session) -> Result<Box<dyn Target>> {
        Ok(Box::new(Connection { observer: self.0.clone(), session: session.clone(), table: None }))
    }

    fn writer(&self, session: &Session) -> Result<Box<dyn Writer>> {
        Ok(Box::new(Connection { observer: self.0.clone(), session: session.clone(), table: None }))
    }
}

impl<O: Observer> Target for Connection<O> {
    fn ledger(&mut self) -> Option<&mut dyn Ledger> {
        None
    }

    /// Tables of one name stay apart, as their columns may differ.
    fn tables_for(&mut self, sources: &[TableName]) -> Result<Vec<String>> {
        self.observer.tables(sources)?;
        let label = |(index, source): (usize, &TableName)| match sources[..index]
            .iter()
            .filter(|other| *other == source)
            .count()
        {
            0 => format!("{source} ({})", O::NAME),
            earlier => format!("{source} ({} {})", O::NAME, earlier + 1),
        };
        Ok(sources.iter().enumerate().map(label).collect())
    }

    fn state(&mut self, _: &TableName) -> Result<TargetState> {
        Ok(TargetState::default())
    }

    fn plan(&mut self, request: &LoadRequest) -> Result<TargetPlan> {
        self.observer.schema(request.source, request.schema)?;
        let plan = TargetPlan::verbatim(format!("{} ({})", request.source, O::NAME), request.schema, O::SUMMARY);
        Ok(TargetPlan { detail: karez_core::to_json(request.source), ..plan })
    }

    fn explain(&mut self, _: &TargetPlan) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn prepare(&mut self, _: &TargetPlan, _: &Commit) -> Result<()> {
        Ok(())
    }

    fn can_resume(&mut self, _: &TargetPlan) -> Result<bool> {
        Ok(false)
    }

    fn abandon(&mut self, _: &TargetPlan, _: &Commit) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, plan: &TargetPlan, rows: u64, _: &Commit) -> Result<Finish> {
        self.observer.total(&karez_core::from_json(&plan.detail)?, rows).map(|()| Finish::Done)
    }
}

impl<O: Observer> Writer for Connection<O> {
    fn open(&mut self, plan: &TargetPlan) -> Result<()> {
        self.table = Some((karez_core::from_json(&plan.detail)?, plan.schema.clone()));
        Ok(())
    }

    fn write(&mut self, batches: &[Batch]) -> Result<Written> {
        let (table, schema) = self.table.as_ref().expect("opened first");
        batches.iter().try_for_each(|batch| self.observer.rows(table, schema, batch, &self.session))?;
        Ok(Written::Accepted)
    }

    /// With no table to keep them in, rejected rows are shown whole.
    fn commit(&mut self, commit: &Commit) -> Result<()> {
        commit
            .rejected
            .iter()
            .for_each(|row| (self.session.print)(format!("{} REJECTED {:?}", row.target, row.record)));
        Ok(())
    }
}
