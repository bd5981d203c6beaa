//! ZooKeeper, two nodes, two gateways and two `fleet web`; and what can happen to them.

use rainband::cluster::model::{ClusterView, Status, TopologyView};
use rainband_rig::wait_until;
use rainband_services::zookeeper::ZooKeeper;
use rainband_services::{kafka, mongodb, postgres};
use rustix::process::Signal;

use super::balancer::Balancer;
use super::site::{ANY_PORTS, Part, Site, signal};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Gateway(usize),
    /// The first also commits, and writes the records.
    Worker(usize),
    /// With its worker.
    Node(usize),
    /// The `fleet web` that is elected.
    Runner,
    /// Vehicles change tasks, as there are to be so many.
    Rebalance(usize),
    ShardPrimary,
    Broker,
    Postgres,
}

pub struct Bed {
    nodes: [Option<Part>; 2],
    gateways: [Option<Part>; 2],
    webs: [Option<Part>; 2],
    /// The shared servers have to come back, also after a panic.
    down: Option<Fault>,
    pub zookeeper: ZooKeeper,
    pub site: Site,
}

impl Bed {
    /// With its nodes running. `site` has the settings of all parts.
    pub fn start(mut site: Site) -> Self {
        let zookeeper = ZooKeeper::on_free_ports(&site.path().join("zookeeper")).unwrap();
        site.home.zookeeper = Some(zookeeper.hosts());
        std::fs::create_dir(site.path().join("store")).unwrap();
        let mut bed = Self {
            nodes: Default::default(),
            gateways: Default::default(),
            webs: Default::default(),
            down: None,
            zookeeper,
            site,
        };
        bed.start_nodes();
        wait_until(|| bed.view().nodes.len() == 2);
        bed
    }

    fn start_nodes(&mut self) {
        let shared = format!("--zookeeper {} --store store", self.zookeeper.hosts());
        for (at, node) in self.nodes.iter_mut().enumerate() {
            let own = format!("--data node-{at} --name node-{at} --listen 127.0.0.1:0");
            node.get_or_insert_with(|| {
                self.site
                    .start(&format!("cluster node {shared} {own} --json"))
            });
        }
    }

    /// Starts the parts that do not run, and waits until the topology does.
    pub fn start_all(&mut self, balancer: &Balancer) {
        self.revive_server();
        self.start_nodes();
        let site = &self.site;
        let gateway = || site.start(&format!("gateway {ANY_PORTS} --health 127.0.0.1:0"));
        let gateways = self
            .gateways
            .iter_mut()
            .map(|it| it.get_or_insert_with(gateway));
        balancer.send_to(gateways.map(|it| it.address("teltonika")));
        for web in &mut self.webs {
            web.get_or_insert_with(|| site.start("web --http 127.0.0.1:0"));
        }
        // A node that has just started may not have heard from ZooKeeper yet.
        wait_until(|| self.view().is_current && self.topology().status == Status::Active);
    }

    /// The option that names a node.
    pub fn cluster(&self) -> String {
        let node = self.nodes.iter().flatten().next().unwrap();
        format!("--cluster {}", node.ready["url"].as_str().unwrap())
    }

    fn view(&self) -> ClusterView {
        serde_json::from_value(self.site.json(&format!("cluster list {}", self.cluster()))).unwrap()
    }

    /// As the console has them.
    pub fn healthy_gateways(&self) -> usize {
        let members = self.view().members.into_iter();
        let gateways = members.filter(|it| it.group == "gateways");
        let statuses = gateways.filter_map(|it| it.status);
        statuses.filter(|it| it.trouble.is_none()).count()
    }

    pub fn topology(&self) -> TopologyView {
        self.view().topologies.pop().unwrap()
    }

    fn runners(&self) -> Vec<usize> {
        Vec::from_iter((0..2).filter(|&at| self.webs[at].as_ref().is_some_and(Part::is_runner)))
    }

    pub fn cause(&mut self, fault: Fault) {
        self.down = Some(fault);
        match fault {
            Fault::Gateway(at) => self.gateways[at] = None,
            Fault::Worker(at) => signal(self.topology().workers[at].pid.unwrap(), Signal::KILL),
            Fault::Node(at) => self.nodes[at] = None,
            Fault::Runner => {
                wait_until(|| self.runners().len() == 1);
                let elected = self.runners()[0];
                self.webs[elected] = None;
                wait_until(|| self.runners() == [1 - elected]);
            }
            Fault::Rebalance(tasks) => {
                // The writers become fewer as the others become more.
                let writers = 8 - tasks;
                let tasks = format!(
                    "--parallelism analyse={tasks} --parallelism fetch={tasks} --parallelism records={writers}"
                );
                let line = format!("cluster rebalance fleet {tasks} {}", self.cluster());
                self.site.run(&line);
            }
            Fault::ShardPrimary => mongodb::kill_primary().unwrap(),
            Fault::Broker => kafka::SERVICE.kill().unwrap(),
            Fault::Postgres => postgres::SERVICE.kill().unwrap(),
        }
    }

    pub fn revive_server(&mut self) {
        let revived = match self.down.take() {
            Some(Fault::ShardPrimary) => mongodb::revive(),
            Some(Fault::Broker) => kafka::SERVICE.start(),
            Some(Fault::Postgres) => postgres::SERVICE.start(),
            _ => Ok(()),
        };
        revived.unwrap();
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        if std::thread::panicking() && self.nodes.iter().any(Option::is_some) {
            let logs = format!("cluster logs fleet --lines 40 {}", self.cluster());
            eprintln!(
                "{}",
                self.site.attempt(&logs).unwrap_or_else(|errors| errors)
            );
        }
        self.revive_server();
    }
}
