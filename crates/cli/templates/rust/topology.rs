use std::process::Command;

#[test]
fn the_cases_in_topology_test_yaml_pass() {
    let program = env!("CARGO_BIN_EXE_{{name}}");
    let output = Command::new(program).arg("test").output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}
