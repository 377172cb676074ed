// The head of the page: which run this is, its main figures, and what is missing from it.

import { bar, element, legend } from "./dom.js";
import { bytes, count, counted, duration, percent } from "./format.js";
import { timeSplit, unknownKey } from "./ranks.js";

/** @param {Page} page */
export function overview({ job, ranks, warnings }) {
  const hosts = job.hosts.length === 1 ? `host ${job.hosts[0]}` : counted(job.hosts.length, "host");
  const launched = `${new Date(job.launchedMs).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const facts = [`${counted(job.worldSize, "rank")} on ${hosts}`, job.library, launched];
  if (job.redacted) facts.push("redacted");
  const title = element("div", {}, [
    element("h1", {}, job.program),
    element("p", {}, facts.filter(Boolean).join("  ·  ")),
  ]);

  const { seconds, mpi, waiting, transfer, unknown } = timeSplit(ranks);
  const isEstimate = job.areWaitsEstimates;
  const waitingShare = percent(waiting + job.estimatedWaitSeconds, seconds);
  const measured = job.waitsCover > 0 ? waitingShare : "unknown";
  const figures = [
    ["Run time", duration(job.elapsedSeconds)],
    ["In MPI", percent(mpi, seconds)],
    ["Waiting", isEstimate ? `about ${waitingShare}` : measured],
    ["Calls", count(job.calls)],
    ["Sent", bytes(job.bytesSent)],
  ].map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  const split = element("div", { class: "split" }, [
    bar([
      ["waiting", waiting / seconds],
      ["transfer", transfer / seconds],
      ["unknown", unknown / seconds],
      ["outside", 1 - mpi / seconds],
    ]),
    legend([
      ["waiting", `Waiting for other ranks, ${duration(waiting)}`],
      ["transfer", `Rest of MPI, ${duration(transfer)}`],
      ...unknownKey(ranks),
      ["outside", `Outside MPI, ${duration(seconds - mpi)}`],
    ]),
    element(
      "p",
      {},
      `Summed over ranks, without ${duration(job.startAndEndSeconds)} a rank to start and end MPI`,
    ),
  ]);
  const notes = warnings.map((warning) => element("li", {}, warning));
  return element("header", { id: "overview" }, [
    title,
    element("dl", {}, figures),
    split,
    job.efficiency && element("p", { id: "efficiency" }, job.efficiency),
    notes.length > 0 && element("ul", { class: "warnings", "aria-label": "Warnings" }, notes),
  ]);
}
