//! The files of `deploy/`, checked by the programs that read them.

use anyhow::Result;
use rainband_services::kubernetes::Kubernetes;
use xshell::{Shell, cmd};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");
const PORTS: u16 = 28440;
/// A warning, such as of a pod that its namespace would refuse, fails it too.
const APPLY: &str = "apply --validate=strict --warnings-as-errors --namespace=tests --filename=-";

#[test]
#[ignore = "installs and starts a Kubernetes API server"]
fn deploy_manifests_are_accepted_and_broken_ones_refused() -> Result<()> {
    // Its logs stay there.
    let directory = concat!(env!("CARGO_TARGET_TMPDIR"), "/kubernetes");
    Shell::new()?.remove_path(directory)?;
    let kubernetes = Kubernetes::start(directory.as_ref(), PORTS)?;
    let kubectl = |arguments: &str| kubernetes.kubectl(arguments);
    kubectl("create namespace tests").run()?;
    kubectl("label namespace tests pod-security.kubernetes.io/warn=restricted").run()?;
    let manifests = kubectl("kustomize").arg(format!("{DEPLOY}/kubernetes"));
    let manifests = manifests.read()?;

    for (right, wrong, complaint) in [
        ("readinessProbe:", "readynessProbe:", "unknown field"),
        ("maxUnavailable: 1", "maxUnavailable: -1", "maxUnavailable"),
        ("runAsNonRoot: true", "runAsNonRoot: false", "PodSecurity"),
    ] {
        let apply = kubectl(APPLY).arg("--dry-run=server").ignore_status();
        let refusal = apply.stdin(manifests.replace(right, wrong)).output()?;
        let said = String::from_utf8(refusal.stderr)?;
        assert!(!refusal.status.success(), "`{wrong}` is accepted");
        assert!(said.contains(complaint), "`{wrong}`: {said}");
    }

    kubectl(APPLY).stdin(&manifests).run()?;
    let stored = kubectl("get statefulsets,services,pdb --namespace=tests --output=name").read()?;
    assert_eq!(
        Vec::from_iter(stored.lines()),
        [
            "statefulset.apps/rainband",
            "service/rainband",
            "service/rainband-nodes",
            "poddisruptionbudget.policy/rainband"
        ]
    );

    // No controller makes pods here, and a pod is checked more closely than a template.
    kubectl("create serviceaccount default --namespace=tests").run()?;
    let template = kubectl("get statefulset rainband --namespace=tests");
    let spec = (template.arg("--output=jsonpath={.spec.template.spec}")).read()?;
    let head = r#""apiVersion": "v1", "kind": "Pod", "metadata": {"name": "rainband-0"}"#;
    let pod = format!(r#"{{{head}, "spec": {spec}}}"#);
    Ok(kubectl(APPLY).stdin(pod).run()?)
}

#[test]
#[ignore = "needs systemd-analyze"]
fn deploy_unit_is_accepted_and_a_broken_one_refused() -> Result<()> {
    let shell = Shell::new()?;
    let directory = shell.create_temp_dir()?;
    shell.change_dir(directory.path());
    // The check wants a program that is installed.
    let unit = (shell.read_file(format!("{DEPLOY}/rainband.service"))?)
        .replace("=/usr/local/bin/rainband", "=/bin/true");
    let complaints = |unit: &str| -> Result<String> {
        shell.write_file("rainband.service", unit)?;
        let verify = cmd!(shell, "systemd-analyze verify ./rainband.service");
        Ok(verify.ignore_status().read_stderr()?)
    };
    assert_eq!(complaints(&unit)?, "");
    assert!(complaints(&unit.replace("KillMode=", "KilMode="))?.contains("KilMode"));
    Ok(())
}
