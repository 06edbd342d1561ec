//! Which sources reach each sink, and through which transforms.

use karez_core::{Error, Result, names};

use crate::{Block, JobFile};

const MAX_STEPS: usize = 10_000;

/// One way from a source to a sink. The numbers are positions in the job's lists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub source: usize,
    pub transforms: Vec<usize>,
}

impl JobFile {
    /// The routes of each sink.
    pub fn routes(&self) -> Result<Vec<Vec<Route>>> {
        // SeaTunnel tolerates wrong and missing names where only one wiring is possible.
        if self.sources.len() == 1 && self.transforms.len() <= 1 && self.sinks.len() == 1 {
            return Ok(vec![vec![Route { source: 0, transforms: (0..self.transforms.len()).collect() }]]);
        }
        let producers: Vec<&Block> = self.sources.iter().chain(&self.transforms).collect();
        if let Some(name) = names::repeated(producers.iter().filter_map(|block| block.common.plugin_output.as_deref()))
        {
            let second = producers.iter().rfind(|block| block.common.plugin_output.as_deref() == Some(name));
            let error = Error::option("plugin_output", format!("two plugins have the output name \"{name}\""));
            return Err(second.expect("it was repeated").locate(error));
        }
        let mut wiring =
            Wiring { sources: self.sources.len(), read: vec![false; producers.len()], producers, steps: 0 };
        let last = wiring.producers.len();
        let routes = self.sinks.iter().map(|sink| wiring.routes_into(sink, last, 0)).collect::<Result<_>>()?;
        match wiring.read.iter().position(|read| !read) {
            Some(unread) => Err(wiring.producers[unread].locate(
                Error::job(format!("no sink reads this {}", wiring.producers[unread].plugin))
                    .hint("give it a `plugin_output`, and name that in a sink's `plugin_input`"),
            )),
            None => Ok(routes),
        }
    }
}

struct Wiring<'a> {
    /// Sources, then transforms.
    producers: Vec<&'a Block>,
    sources: usize,
    read: Vec<bool>,
    steps: usize,
}

impl Wiring<'_> {
    /// `position` is the consumer's place after the producers that are written before it.
    fn routes_into(&mut self, consumer: &Block, position: usize, depth: usize) -> Result<Vec<Route>> {
        self.steps += 1;
        if depth > self.producers.len().min(100) || self.steps > MAX_STEPS {
            return Err(consumer.locate(Error::option("plugin_input", "transforms read each other in a circle")));
        }
        let mut routes = Vec::new();
        for input in self.inputs(consumer, position).map_err(|error| consumer.locate(error))? {
            self.read[input] = true;
            if input < self.sources {
                routes.push(Route { source: input, transforms: Vec::new() });
                continue;
            }
            for mut route in self.routes_into(self.producers[input], input, depth + 1)? {
                route.transforms.push(input - self.sources);
                routes.push(route);
            }
        }
        Ok(routes)
    }

    fn inputs(&self, consumer: &Block, position: usize) -> Result<Vec<usize>> {
        let outputs = || self.producers.iter().map(|block| block.common.plugin_output.as_deref());
        let wanted = &consumer.common.plugin_input;
        if let Some(name) = names::repeated(wanted.iter().map(String::as_str)) {
            return Err(Error::option("plugin_input", format!("the input \"{name}\" is named twice")));
        }
        match wanted.as_slice() {
            [] if self.sources == 1 => Ok(vec![position - 1]),
            [] => Err(Error::job(format!("{} does not say what it reads", consumer.plugin))
                .hint("a job with several sources wires them with `plugin_output` and `plugin_input`")),
            _ => wanted
                .iter()
                .map(|name| {
                    outputs().position(|output| output == Some(name)).ok_or_else(|| {
                        Error::option("plugin_input", format!("no plugin has the output name \"{name}\""))
                            .hint(names::suggest(name, outputs().flatten()))
                    })
                })
                .collect(),
        }
    }
}
