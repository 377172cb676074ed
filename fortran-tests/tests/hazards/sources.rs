//! Calls get their true file and line, or no name at all.

use crate::support::{ANY_MPI, clean_report, list, plugin, plugin_line, text_report};
use mpilens_fortran_tests::{Job, line_of, scratch};
use object::{Object, ObjectSection};
use std::{ffi::CStr, fs};

const SOURCE: &str = "hazards/opens_plugins.c";

#[test]
fn a_closed_library_in_a_randomised_program_is_one_site_for_all_ranks() {
    let program = ANY_MPI.build().file(SOURCE).flags(["-fPIE", "-pie"]).program();
    // Started by naming the loader, the process's executable is not the program.
    let image = fs::read(&program.path).unwrap();
    let elf = object::File::parse(&*image).unwrap();
    let loader = elf.section_by_name(".interp").unwrap().data().unwrap();
    let loader = CStr::from_bytes_until_nul(loader).unwrap().to_str().unwrap();

    for job in [program.job(2), Job::new(ANY_MPI, 2, loader).arg(&program.path)] {
        let folder = scratch();
        fs::copy(plugin(200), folder.path().join("plugin.so")).unwrap();
        let report = clean_report(&job.within(folder).args(["./plugin.so"; 3]).run());
        let site = report.function("MPI_Barrier").only();
        assert_eq!(site["calls"], 6);
        assert!(site["file"].as_str().unwrap().ends_with("plugin.c"), "{site}");
        let lines: Vec<_> = list(&site["stack"]).iter().map(|frame| &frame["line"]).collect();
        assert_eq!(lines, [plugin_line(), line_of(SOURCE, "dlsym")]);
    }
}

#[test]
fn a_stripped_program_is_shown_by_offset_and_not_by_a_nearby_name() {
    let text = "#include <mpi.h>
        void exported(void) {}
        static void hidden(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); MPI_Finalize(); }
        int main(void) { hidden(); }";
    let run =
        ANY_MPI.build().text("stripped.c", text).link(["-s", "-rdynamic"]).program().job(1).run();
    let report = clean_report(&run);
    let site = report.function("MPI_Barrier").only();
    assert!(site["line"].is_null() && site["stack"][0]["procedure"].is_null(), "{site}");
    let text = text_report(&run);
    assert!(text.contains("stripped+0x") && !text.contains("exported"), "{text}");
}
