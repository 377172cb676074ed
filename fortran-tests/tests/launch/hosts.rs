//! Jobs that span two hosts, which are namespaces that share no environment.

use crate::{RING, assert_ring};
use mpilens_fortran_tests::*;
use std::{fs, path::Path};
use tempfile::TempDir;

/// Runs a shell script on the host `near`. It gets `mpilens`, `$MPIRUN` and `$RING`.
fn on_two_hosts(mpi: Mpi, helpers: &[&str], script: &str) -> (Output, TempDir) {
    let (folder, remote_shell) = (scratch(), source("launch/remote-shell"));
    let agents = ["OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", "HYDRA_LAUNCHER_EXEC"];
    let output = mpi
        .command(source("launch/two-hosts"))
        .args(helpers.iter().map(source))
        .args(["sh", "-ec", &format!("mpilens() {{ \"$MPILENS\" \"$@\"; }}\n{script}")])
        .envs(agents.map(|name| (name, &remote_shell)))
        .envs([("MPILENS", binary()), ("MPIRUN", mpi.launcher()), ("RING", mpi.compile(RING).path)])
        .envs([("HYDRA_LAUNCHER", "rsh"), ("UCX_TLS", "posix,self"), ("OMPI_MCA_btl", "tcp,self")])
        .env("PRTE_MCA_rmaps_default_mapping_policy", "node:oversubscribe")
        .env("TMPDIR", folder.path())
        .current_dir(&folder)
        .run();
    (output, folder)
}

fn hosts_of(report: &Report) -> Vec<&str> {
    let ranks = report["ranks"].as_array().unwrap().iter();
    let mut hosts: Vec<_> = ranks.map(|rank| rank["host"].as_str().unwrap()).collect();
    hosts.sort_unstable();
    hosts
}

/// Requires a rank on each host, both recorded with the `--depth 1` that the tests give.
#[track_caller]
fn assert_both_recorded(folder: &Path) {
    let report = Report::of(folder);
    assert_ring(&report, 2);
    assert_eq!(hosts_of(&report), ["far", "near"]);
    let depths = report.sites().0.into_iter().map(|site| site["stack"].as_array().unwrap().len());
    assert_eq!(depths.max(), Some(1));
}

#[test]
fn a_launcher_hidden_in_a_script_reaches_every_program_of_an_mpmd_job() {
    for mpi in Mpi::chosen() {
        let job = match mpi.is_open_mpi() {
            // Open MPI refuses some ways of passing variables when the user has a `-x` too.
            true => r#""$MPIRUN" -x HOME -host near -n 1 "$RING" : -host far -n 1 "$RING""#,
            false => r#""$MPIRUN" -hosts near,far -n 1 "$RING" : -n 1 "$RING""#,
        };
        let script = format!("echo '{job}' > job; mpilens run --depth 1 -o 'a b;c' -- sh job");
        let (_, folder) = on_two_hosts(mpi, &[], &script);
        assert_both_recorded(&folder.path().join("a b;c"));
    }
}

#[test]
fn the_users_own_options_keep_their_preload_and_ours() {
    let open_mpi = [
        "-x LD_PRELOAD=libm.so.6",
        "--mca mca_base_env_list LD_PRELOAD=libm.so.6",
        "--tune $PWD/tune",
    ];
    let hydra = ["-genvnone -genv UCX_TLS posix,self -genv LD_PRELOAD libm.so.6"];
    for mpi in Mpi::chosen() {
        let options = if mpi.is_open_mpi() { &open_mpi[..] } else { &hydra };
        for option in options.iter().chain(&["env LD_PRELOAD=libm.so.6"]) {
            let script = format!(
                r#"echo -x LD_PRELOAD=libm.so.6 > tune
                   mpilens run --depth 1 -- "$MPIRUN" -host near,far -n 2 {option} "$RING""#
            );
            let (output, folder) = on_two_hosts(mpi, &[], &script);
            let both = format!("{}:libm.so.6\n", library().display());
            assert_eq!(output.stdout.matches(&both).count(), 2, "{output}");
            assert_both_recorded(&folder.path().join("mpilens-out"));
        }
    }
}

#[test]
fn variables_that_open_mpis_own_files_pass_on_still_arrive() {
    for line in ["-x GREETING=hello", "mca_base_env_list = GREETING=hello"] {
        let script = format!(
            r#"export HOME=$PWD; mkdir .openmpi; echo '{line}' > .openmpi/mca-params.conf
               mpilens run --depth 3 -- "$MPIRUN" -host far printenv GREETING MPILENS_DEPTH"#
        );
        assert_eq!(on_two_hosts(Mpi::OpenMpi4, &[], &script).0.stdout, "hello\n3\n");
    }
}

#[test]
fn folders_on_node_local_disks_are_reported_together() {
    let script = r#"mpilens run -o local/out -- "$MPIRUN" -hosts near,far -n 2 "$RING""#;
    let (output, folder) = on_two_hosts(Mpi::Mpich4, &[], script);
    assert!(output.stderr.contains("rank 1"), "the summary names the missing rank: {output}");
    assert_eq!(hosts_of(&Report::of(&folder.path().join("local/out"))), ["near"]);

    let both = mpilens(["report", "--format", "json", "local/out", "local-of-far/out"]);
    let report = Report(both.current_dir(&folder).run().json());
    assert_ring(&report, 2);
    assert_eq!(hosts_of(&report), ["far", "near"]);
}

#[test]
fn a_library_on_a_node_local_disk_gets_a_warning_and_the_job_still_ends_well() {
    let script = r#"mkdir local/lib && mount -t tmpfs none local/lib
        cp "$(mpilens config --library)" local/lib/libmpilens.so
        export MPILENS_LIBRARY=local/lib/libmpilens.so
        mpilens run -- "$MPIRUN" -hosts near,far -n 2 "$RING""#;
    let (output, folder) = on_two_hosts(Mpi::Mpich4, &[], script);
    assert!(output.stderr.contains("libmpilens.so is on a local disk"), "{output}");
    assert_eq!(output.stdout.lines().count(), 2, "{output}");
    assert_eq!(hosts_of(&Report::of(&folder.path().join("mpilens-out"))), ["near"]);
}

#[test]
fn srun_passes_everything_on_whatever_it_is_told_to_export() {
    let script = r#"
        mpilens run --depth 1 -o runs/all -- srun -N 2 --mpi=pmi2 "$RING"
        mpilens run --depth 1 -o runs/list -- srun -N 2 --mpi=pmi2 --export=UCX_TLS "$RING"
        export SLURM_EXPORT_ENV=NONE
        mpilens run --depth 1 -o runs/none -- \
            sh -c 'srun -N 2 --mpi=pmi2 /usr/bin/env UCX_TLS=posix,self "$RING"'"#;
    let (_, folder) = on_two_hosts(Mpi::Mpich4, &["launch/with-slurm"], script);
    let runs: Vec<_> = fs::read_dir(folder.path().join("runs")).unwrap().flatten().collect();
    assert_eq!(runs.len(), 3);
    runs.iter().for_each(|run| assert_both_recorded(&run.path()));
}

#[test]
fn srun_starts_open_mpi_through_pmix() {
    let script = r#"mpilens run --depth 1 -- srun -N 2 --mpi=pmix "$RING""#;
    let (_, folder) = on_two_hosts(Mpi::OpenMpi4, &["launch/with-slurm"], script);
    assert_both_recorded(&folder.path().join("mpilens-out"));
}
