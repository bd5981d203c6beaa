//! Gives workers to nodes.

/// A live node.
pub(crate) struct Host {
    pub name: String,
    pub cores: usize,
    pub is_drained: bool,
}

/// A topology that is to run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tenant {
    /// The node of each worker.
    pub seats: Vec<Option<String>>,
    /// The only node that the first worker can have.
    pub pinned: Option<String>,
    /// Nodes that it uses only if there is no other.
    pub shunned: Vec<String>,
    /// Whether it may be disturbed for the sake of balance.
    pub may_move: bool,
}

/// Seats each worker that has no live node, and evens out the rest. A worker moves only if that
/// makes things strictly better, so a second call changes nothing.
pub(crate) fn assign_seats(hosts: &[Host], tenants: &mut [Tenant]) {
    let open = Vec::from_iter(hosts.iter().filter(|host| !host.is_drained));
    for tenant in &mut *tenants {
        for (worker, seat) in tenant.seats.iter_mut().enumerate() {
            let host = hosts.iter().find(|host| Some(&host.name) == seat.as_ref());
            *seat = match tenant.pinned.as_ref().filter(|_| worker == 0) {
                Some(pinned) => hosts
                    .iter()
                    .any(|host| host.name == *pinned)
                    .then(|| pinned.clone()),
                // A drained node keeps a worker that has nowhere else to go.
                None => host
                    .filter(|host| !host.is_drained || open.is_empty())
                    .map(|host| host.name.clone()),
            };
        }
    }
    let all = tenants.iter().enumerate();
    let workers = all.flat_map(|(at, it)| {
        (usize::from(it.pinned.is_some())..it.seats.len()).map(move |worker| (at, worker))
    });
    let workers = Vec::from_iter(workers);
    for &(at, worker) in &workers {
        let tenant = &tenants[at];
        if tenant.seats[worker]
            .as_ref()
            .is_none_or(|node| tenant.shunned.contains(node))
        {
            reseat(&open, tenants, at, worker);
        }
    }
    // The last workers go first, as to move the first also moves the console.
    while workers
        .iter()
        .rev()
        .any(|&(at, worker)| tenants[at].may_move && reseat(&open, tenants, at, worker))
    {}
}

/// Moves a worker to the best node, and returns whether that is another.
fn reseat(hosts: &[&Host], tenants: &mut [Tenant], at: usize, worker: usize) -> bool {
    let old = tenants[at].seats[worker].take();
    let on = |host: &Host, tenant: &Tenant| {
        tenant
            .seats
            .iter()
            .flatten()
            .filter(|node| **node == host.name)
            .count()
    };
    // A topology's workers keep apart above all, so that a machine's loss takes few of them.
    let crowding = |host: &Host| {
        let workers = 1 + tenants.iter().map(|tenant| on(host, tenant)).sum::<usize>();
        (
            tenants[at].shunned.contains(&host.name),
            on(host, &tenants[at]),
            (workers << 16) / host.cores.max(1),
            Some(&host.name) != old.as_ref(),
        )
    };
    let best = hosts.iter().min_by_key(|host| crowding(host));
    tenants[at].seats[worker] = best.map(|host| host.name.clone()).or(old.clone());
    tenants[at].seats[worker] != old
}
