use super::*;
use mpilens_format::Settings;
use std::collections::BTreeMap;

/// The amended command and the launchers' variables, with our settings' names cut to `SETTINGS`.
fn arranged(command: &str, set: &[(&str, &str)]) -> (String, BTreeMap<&'static str, String>) {
    let ranks = RankEnvironment::new("/ours".as_ref(), "/out".as_ref(), "1", &Settings::default());
    let settings: Vec<_> =
        ranks.variables.keys().filter(|name| *name != PRELOAD).cloned().collect();
    let shortened = |text: &str| {
        text.replace(&settings.join(","), "SETTINGS").replace(&settings.join(";"), "SETTINGS")
    };
    let mut words = Words(command.split(' ').map(Into::into).collect());
    let inherited = |name: &str| Some(set.iter().find(|pair| pair.0 == name)?.1.to_owned());
    let variables = arrange(&mut words, &ranks, &inherited);
    let command = shortened(words.0.join(" ".as_ref()).to_str().unwrap());
    (command, variables.iter().map(|(name, value)| (*name, shortened(value))).collect())
}

#[test]
fn the_users_own_preload_comes_after_ours() {
    for command in [
        "mpirun -x LD_PRELOAD=@a.so -n 1 a : -x LD_PRELOAD=@b.so -n 1 b",
        "mpiexec -genv LD_PRELOAD @a.so -env LD_PRELOAD=@b.so app",
        "mpirun /usr/bin/env -u B A=1 LD_PRELOAD=@a.so app LD_PRELOAD=argument",
        "env LD_PRELOAD=@a.so mpirun app",
    ] {
        assert_eq!(arranged(&command.replace('@', ""), &[]).0, command.replace('@', "/ours:"));
    }
}

#[test]
fn lists_of_variables_get_ours() {
    for (before, after) in [
        ("mpiexec.hydra -genvnone app", "mpiexec.hydra -genvlist LD_PRELOAD,SETTINGS app"),
        ("mpirun -envlist A,LD_PRELOAD app", "mpirun -envlist A,LD_PRELOAD,SETTINGS app"),
        (
            "mpirun -mca mca_base_env_list A a",
            "mpirun -mca mca_base_env_list A;LD_PRELOAD;SETTINGS a",
        ),
        ("srun -p test -l --export=none a", "srun -p test -l --export=LD_PRELOAD,SETTINGS a"),
        ("srun -n2 --export LD_PRELOAD=b a", "srun -n2 --export LD_PRELOAD=/ours:b,SETTINGS a"),
        ("srun a : --export=B b", "srun a : --export=B,LD_PRELOAD,SETTINGS b"),
    ] {
        assert_eq!(arranged(before, &[]).0, after);
    }
}

#[test]
fn the_programs_own_arguments_stay() {
    for command in [
        "srun -n 2 app --export=csv",
        "srun -lu app --export csv",
        "srun --export=ALL --overlap app --export=csv",
        "app -envlist A --export=csv : --export=pdf",
        "mpirun app -x 1 LD_PRELOAD=a",
        "mpirun -x LD_PRELOAD app",
        "mpirun -genv LD_PRELOAD",
    ] {
        assert_eq!(arranged(command, &[]).0, command);
    }
}

#[test]
fn open_mpi_4_never_gets_two_lists() {
    let (users, tune) = ("OMPI_MCA_mca_base_env_list", "OMPI_MCA_mca_base_env_list_internal");
    assert_eq!(arranged("mpirun app", &[]).1[tune], "LD_PRELOAD;SETTINGS");
    let (_, variables) = arranged("mpirun app", &[(users, "A=1")]);
    assert_eq!((&*variables[users], variables.get(tune)), ("A=1;LD_PRELOAD;SETTINGS", None));
    for command in [
        "mpirun --mca mca_base_env_list A app",
        "env OMPI_MCA_mca_base_env_list=A a",
        "sh -c export\tOMPI_MCA_mca_base_env_list=A",
    ] {
        assert_eq!(arranged(command, &[]).1.get(tune), None);
    }
}

#[test]
fn a_batch_job_that_exports_nothing_still_exports_ours() {
    let (_, variables) = arranged("./script", &[("SLURM_EXPORT_ENV", "NONE")]);
    assert_eq!(variables["SLURM_EXPORT_ENV"], "LD_PRELOAD,SETTINGS");
}
