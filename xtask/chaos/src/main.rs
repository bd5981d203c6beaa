//! The topologies that the cluster is tested with. As any program, it is also the node.

mod ledger;
mod queue;
mod sink;
mod source;
mod subjects;

fn main() -> std::process::ExitCode {
    rainband::main_with(subjects::build)
}
