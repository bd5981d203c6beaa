//! `worker`, which a node runs.

use std::any::Any;
use std::net::SocketAddr;

use clap::Args;
use rainband_cluster::{ConsolePlace, Program};
use rainband_console::Settings;
use rainband_core::{Control, Topology};

use crate::allowances::Allowances;
use crate::{Builder, Problem, Purpose};

/// The options of `worker`.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Options<A: Args> {
    #[command(flatten)]
    arguments: A,

    #[command(flatten)]
    allowances: Allowances,
}

impl<A: Args> Options<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>) -> Result<(), Problem> {
        Ok(rainband_cluster::work(&Built(self, builder))?)
    }
}

struct Built<'a, A: Args>(Options<A>, &'a dyn Builder<A>);

impl<A: Args> Program for Built<'_, A> {
    fn build(&self, topology: &Topology, is_new: bool) -> Result<(), String> {
        let built = self.1.build(&self.0.arguments, Purpose::Run, topology);
        built.map_err(|mistake| mistake.to_string())?;
        // What its operator has allowed was meant for the state as it was then.
        let granted = is_new.then(|| self.0.allowances.grant(topology));
        granted.unwrap_or(Ok(())).map_err(|error| error.to_string())
    }

    fn runs_files(&self) -> bool {
        self.1.usual_file().is_some()
    }

    fn serve(&self, run: &Control, place: ConsolePlace<'_>) -> Result<(u16, Box<dyn Any>), String> {
        let mut settings = Settings::default().address(SocketAddr::new(place.address, 0));
        if let Some(credentials) = place.credentials {
            let identity = credentials.identity();
            settings = settings
                .token(credentials.token())
                .tls(identity.certificate, identity.key);
        }
        let serving = settings
            .open()
            .map_err(|error| error.to_string())?
            .serve(run);
        let port = serving
            .url()
            .and_then(|url| url.rsplit(':').next()?.parse().ok());
        Ok((
            port.ok_or("the console has not started")?,
            Box::new(serving),
        ))
    }
}
