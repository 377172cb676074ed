//! The tables of where the time went: functions, lines, sites and regions.

use super::{
    Page, buffers, bytes_cell, seconds_cell, short_place,
    table::{
        Column::{self, Name, Number},
        Table,
    },
    verdict::factors,
};
use mpilens_analysis::{
    profile::Site,
    symbols::Frame,
    units::{self, count, percent, seconds},
    views::{self, Group},
};

const COST: [Column; 6] = [
    Number("Calls"),
    Number("Time"),
    Number("Share"),
    Number("Waiting"),
    Number("Sent"),
    Number("Received"),
];

/// Regions nested deeper are not indented further.
const DEEPEST_INDENT: usize = 16;

impl Page<'_> {
    pub(super) fn functions(&mut self, most: usize) -> Table {
        let groups = self.first(views::functions(self.profile), most, "function", "--level 2");
        self.function_table(&groups)
    }

    pub(super) fn top_functions(&mut self, most: usize) -> Table {
        let groups = without_start_and_end(views::functions(self.profile));
        let groups = self.first(groups, most, "function", "--by function");
        self.function_table(&groups)
    }

    pub(super) fn lines(&mut self, most: usize) -> Table {
        let groups = self.first(views::lines(self.profile), most, "line", "--level 2");
        self.line_table(&groups, |_, _| {})
    }

    pub(super) fn top_lines(&mut self, most: usize) -> Table {
        let groups = without_start_and_end(views::lines(self.profile));
        let groups = self.first(groups, most, "line", "--by site");
        let whole = self.seconds_shared_out();
        let mut table = Table::new([Name("Line"), Name("Function")].into_iter().chain(COST));
        for group in &groups {
            let names = [short_place(group.site.user_frame()), group.site.function.clone()];
            table.row(names.into_iter().chain(self.cost(group, whole)));
        }
        table
    }

    /// Every site, with its stack and its buffers.
    pub(super) fn sites(&self) -> Table {
        self.line_table(&views::sites(self.profile), |table, site| {
            let (wrappers, from_user) = site.stack.split_at(site.user_depth);
            if from_user[0].line.is_none() && from_user[0].procedure.is_some() {
                table.note(&format!("in {}", describe(&from_user[0])));
            }
            wrappers.iter().for_each(|it| table.note(&format!("through {}", describe(it))));
            from_user[1..].iter().for_each(|it| table.note(&format!("from {}", describe(it))));
            site.buffers.iter().for_each(|used| table.note(&buffers::describe(used)));
            if let (2.., Some((rank, most))) = (site.ranks.len(), site.slowest) {
                let (ranks, most) = (site.ranks.describe(), seconds(most));
                table.note(&format!("on {ranks}; longest on rank {rank}, {most}"));
            } else {
                table.note(&format!("on {}", site.ranks.describe()));
            }
        })
    }

    /// `how` is the option that shows the regions beyond `most`.
    pub(super) fn regions(&mut self, most: usize, how: &str) -> Table {
        let titles = ["Trips", "Time", "Time/trip", "MPI/trip", "Waiting/trip", "Sent/trip"];
        let numbers = titles.into_iter().chain(["Received/trip", "Efficiency"]).map(Number);
        let mut table = Table::new([Name("Region")].into_iter().chain(numbers));
        for (index, depth) in self.first(views::regions(self.profile), most, "region", how) {
            let region = &self.profile.regions[index];
            // A region that was never ended is in its first trip.
            let trips = region.trips.max(1);
            let efficiency =
                self.analysis.efficiencies.regions[index].filter(|_| region.ranks.len() > 1);
            table.row([
                format!("{}{}", "  ".repeat(depth.min(DEEPEST_INDENT)), region.name),
                count(region.trips),
                seconds_cell(region.seconds),
                seconds_cell(region.seconds / trips as f64),
                seconds_cell(region.mpi.seconds / trips as f64),
                seconds_cell(self.analysis.waits.regions[index].waiting() / trips as f64),
                bytes_cell(region.mpi.bytes_sent.div_ceil(trips)),
                bytes_cell(region.mpi.bytes_received.div_ceil(trips)),
                efficiency.map(|it| percent(it.parallel)).unwrap_or_default(),
            ]);
            if let Some(efficiency) = efficiency.filter(|_| most == usize::MAX) {
                table.note(&factors(efficiency));
            }
        }
        table
    }

    fn function_table(&self, groups: &[Group]) -> Table {
        let whole = self.seconds_shared_out();
        let mut table = Table::new([Name("Function")].into_iter().chain(COST));
        for group in groups {
            table.row([group.site.function.clone()].into_iter().chain(self.cost(group, whole)));
        }
        table
    }

    fn line_table(&self, groups: &[Group], annotate: impl Fn(&mut Table, &Site)) -> Table {
        let whole = self.seconds_shared_out();
        let names = [Name("Line"), Name("Procedure"), Name("Function")];
        let mut table = Table::new(names.into_iter().chain(COST));
        for group in groups {
            let frame = group.site.user_frame();
            let procedure =
                frame.procedure.clone().filter(|_| frame.line.is_some()).unwrap_or_default();
            let names = [short_place(frame), procedure, group.site.function.clone()];
            table.row(names.into_iter().chain(self.cost(group, whole)));
            annotate(&mut table, group.site);
        }
        table
    }

    /// The denominator of the rows' percentages: time in MPI, without initialisation and
    /// finalisation.
    fn seconds_shared_out(&self) -> f64 {
        let sites = self.profile.sites.iter().filter(|site| !site.starts_or_ends_mpi());
        sites.map(|site| site.figures.seconds).sum()
    }

    fn cost(&self, group: &Group, whole_seconds: f64) -> [String; 6] {
        let figures = group.figures;
        let has_share = !group.site.starts_or_ends_mpi();
        [
            units::count(figures.calls),
            seconds(figures.seconds),
            if has_share { percent(figures.seconds / whole_seconds) } else { String::new() },
            seconds_cell(self.analysis.split_of(&group.sites).waiting()),
            bytes_cell(figures.bytes_sent),
            bytes_cell(figures.bytes_received),
        ]
    }
}

/// Drops MPI's initialisation and finalisation, which would dominate a short run. The summary's
/// first lines give their time.
fn without_start_and_end(mut groups: Vec<Group>) -> Vec<Group> {
    if groups.iter().any(|group| !group.site.starts_or_ends_mpi()) {
        groups.retain(|group| !group.site.starts_or_ends_mpi());
    }
    groups
}

fn describe(frame: &Frame) -> String {
    match &frame.procedure {
        Some(procedure) if frame.line.is_none() => format!("{procedure} at {}", frame.place()),
        Some(procedure) => format!("{} in {procedure}", frame.place()),
        None => frame.place(),
    }
}
