"""The exports of qPCR instruments, written here with the headings of real ones."""

import io

import numpy as np
import pandas as pd
import pytest

import annlang
from annlang.plugin import Mistake
from real_data import real

CT = pd.DataFrame([[21.25, 22.5, 23.75], [30.5, 31.25, 29.5]], ["ACTB", "IL6"], ["S1", "S2", "S3"])
WELLS = [(sample, gene, CT.loc[gene, sample] + step) for sample in CT for gene in CT.index for step in (-0.125, 0.125)]
# What comes before the wells, a sound well, wells that must not count, and what follows.
EXPORTS = {
    "QuantStudio": (
        "* Block Type = 96-Well Block (0.2mL)\n\n[Amplification Data]\nWell\tCycle\tTarget Name\tRn\n"
        + "1\t1\tIL6\t0.5\n" * 300
        + "\n[Results]\nWell\tWell Position\tOmit\tSample Name\tTarget Name\tTask\tCT\tCt Mean\tAmp Status\n",
        "1\tA1\tfalse\t{}\t{}\tUNKNOWN\t{}\t9.5\tAmp\n",
        "2\tA2\ttrue\tS1\tIL6\tUNKNOWN\t38.5\t\tAmp\n3\tA3\tfalse\tmix\tIL6\tNTC\tUndetermined\t\tNo Amp\n"
        "4\tA4\tfalse\tS1\tIL6\tUNKNOWN\t12.5\t\tInconclusive\n5\tA5\tfalse\t\t\t\t\t\t\n",
        "\nAnalysis Type = Singleplex\nEndogenous Control = ACTB\n\n[Melt Curve Raw Data]\nWell\tReading\n1\t1\n",
    ),
    "Design & Analysis": (
        '# File Name: run.eds\n"Well","Omit","Sample","Target","Task","Cq"\n',
        '"1","false","{}","{}","UNKNOWN","{}"\n',
        '"2","false","1e3","IL6","STANDARD","20.5"\n',
        "",
    ),
    "CFX": (
        ",Well,Fluor,Target,Content,Sample,Biological Set Name,Cq,Cq Mean\n",
        ",A01,SYBR,{1},Unkn-01,{0},,{2},0\n",
        ",A02,SYBR,IL6,NTC,,,NaN,0\n,A03,SYBR,IL6,Pos Ctrl,PC,,20.5,0\n,A04,SYBR,IL6,NRT,S1,,36.5,0\n",
        "",
    ),
    "LightCycler 96": (
        "Color\tPosition\tSample Name\tGene Name\tCq\tCall\tExcluded\tSample Type\n",
        "red\tA1\t{}\t{}\t{}\tPositive\tUnchecked\tUnknown\n",
        "red\tA2\tS1\tIL6\t35.5\tPositive\tChecked\tUnknown\nred\tA3\tS1\tIL6\t-\tInvalid\tUnchecked\tUnknown\n",
        "",
    ),
    "LightCycler 480": (
        "Experiment: run 1  Selected Filter: SYBR Green I\nInclude\tColor\tPos\tName\tTarget\tCp\tStatus\n",
        "True\t255\tA1\t{}\t{}\t{}\t\n",
        "False\t255\tA2\tS1\tIL6\t35.5\t\nTrue\t255\tA3\tH2O\tIL6\t\t\n",
        "",
    ),
}


def export(kind, wells=WELLS):
    before, line, others, after = EXPORTS[kind]
    return before + "".join(line.format(*well) for well in wells) + others + after


def with_silent(cell):
    return [(sample, gene, cell if (sample, gene) == ("S2", "IL6") else ct) for sample, gene, ct in WELLS]


@pytest.mark.parametrize("kind", EXPORTS)
def test_the_sound_wells_of_each_instrument_are_averaged(read, holds, kind):
    dataset = read(export(kind))
    holds(dataset, CT)
    assert dataset.scale == "ct"
    assert "Wells left out" in " ".join(dataset.remarks)


def test_an_export_with_decimal_commas(read, holds):
    holds(read(export("CFX").replace(",", ";").replace(".", ",")), CT)


@pytest.mark.parametrize("cell", ["Undetermined", "NaN", "N/A", "", "-", "n. def.", "No Ct", "0.00", "999"])
@pytest.mark.parametrize("kind", ["QuantStudio", "CFX"])
def test_a_non_detect_however_it_is_spelt(read, refusal, holds, kind, cell):
    data = export(kind, with_silent(cell))
    assert "IL6 was not detected in S2" in refusal(data)
    holds(read(data, undetected=40), CT.replace(31.25, 40))


def test_gaps_in_a_wide_table_of_ct_values_are_non_detects_if_the_limit_is_given(read, holds):
    gaps = CT.replace(31.25, np.nan)
    holds(read(gaps.to_csv(index_label="gene", na_rep="NaN"), undetected=40), gaps.fillna(40))
    holds(read(gaps.to_csv(index_label="gene"), values="ct"), gaps)
    holds(read(gaps.to_csv(index_label="gene"), values="log", undetected=0), gaps)


def test_other_text_is_placed(refusal):
    assert "line 8, column `Cq`: `oops`" in refusal(export("CFX", with_silent("oops")))


def test_replicates_that_disagree_are_reported(read):
    dataset = read(export("CFX", [*WELLS, ("S3", "ACTB", 27), ("S2", "IL6", "NaN")]))
    said = " ".join(dataset.remarks)
    assert "above 0.5 cycles (1): ACTB in S3" in said
    assert "only some amplified; those are used (1): IL6 in S2" in said
    assert dataset.matrix[1, 1] == 31.25


def test_the_results_are_found_among_worksheets(read, refusal, holds):
    pytest.importorskip("openpyxl")
    curves = pd.DataFrame({"Well": 1, "Cycle": range(400), "Target Name": "IL6", "Rn": 0.5})
    results = pd.DataFrame(WELLS, columns=["Sample Name", "Target Name", "CT"]).assign(Well=1, Task="UNKNOWN")
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        curves.to_excel(book, sheet_name="Amplification Data", index=False)
        results.to_excel(book, sheet_name="Results", index=False, startrow=3)
    holds(read(content.getvalue()), CT)
    assert "amplification curves" in refusal(content.getvalue(), sheet="Amplification Data")


def test_a_folder_of_plates_is_one_dataset(read, holds, tmp_path):
    (folder := tmp_path / "plates").mkdir()
    (folder / "one.csv").write_text(export("CFX", WELLS[:8]))
    (folder / "two.csv").write_text(export("CFX", WELLS[8:]))
    dataset = read(folder)
    holds(dataset, CT)
    assert dataset.sample_annotations["plate"] == ("one", "one", "two")


def test_plates_that_name_no_target_hold_one_gene_each(read, refusal, holds, tmp_path):
    def plate(wells):
        return "Include\tPos\tName\tCp\n" + "".join(f"True\tA1\t{sample}\t{ct}\n" for sample, _, ct in wells)

    (folder := tmp_path / "plates").mkdir()
    for gene in CT.index:
        (folder / f"{gene}.txt").write_text(plate([well for well in WELLS if well[1] == gene]))
    holds(read(folder), CT)
    assert "names no target" in refusal(plate(WELLS))


def test_a_table_made_by_hand_keeps_its_classes(read, holds):
    table = pd.DataFrame(WELLS, columns=["sample", "gene", "Ct"])
    dataset = read(table.assign(group=table["sample"].str[1]).to_csv(index=False))
    holds(dataset, CT)
    assert (dataset.scale, dataset.sample_annotations["group"]) == ("ct", ("1", "2", "3"))


def test_a_real_export_gives_the_instruments_own_means(read):
    dataset = read(real("raw/qpcr/quantstudio7.xlsx"))
    own = pd.read_excel(
        real("raw/qpcr/quantstudio7.xlsx"), "Results", header=24, engine="calamine", dtype={"Sample": str}
    )
    means = own.dropna(subset="Sample").groupby(["Sample", "Target"])["Cq Mean"].first().unstack()
    np.testing.assert_allclose(dataset.matrix, means.loc[list(dataset.samples), list(dataset.genes)].astype(float))


def test_the_other_tables_of_an_export_are_passed_over(read, holds, tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "run - Quantification Cq Results.csv").write_text(export("CFX"))
    (folder / "run - End Point Results.csv").write_text("Well,Fluor,Target,Content,Sample,End RFU\nA1,F,IL6,U,S1,9\n")
    (folder / "run - Group Results.csv").write_text("Sample,Target,Cq Mean\nS1,IL6,35\n")
    holds(read(folder), CT)


def test_dyes_without_a_target_are_different_genes(read):
    wells = "".join(f"A1,{'FAM' if gene == 'IL6' else 'VIC'},,Unkn,{sample},{ct}\n" for sample, gene, ct in WELLS)
    dataset = read(f"Well,Fluor,Target,Content,Sample,Cq\n{wells}", name="run.csv")
    assert (dataset.genes, dataset.matrix.tolist()) == (("run VIC", "run FAM"), CT.T.to_numpy().tolist())


def test_a_lightcyclers_unused_wells_are_no_samples(read):
    text = "Include\tPos\tName\tCp\nTrue\tA1\tS1\t21.5\nTrue\tA2\tS2\t\nTrue\tA3\tSample 3\t\n"
    dataset = read(text, undetected=40)
    assert (dataset.samples, dataset.matrix.tolist()) == (("S1", "S2"), [[21.5], [40]])


def test_every_plate_of_a_file_is_read(read, holds):
    pytest.importorskip("openpyxl")
    second = [(sample, gene.lower(), ct) for sample, gene, ct in WELLS[8:]]
    holds(read(export("QuantStudio", WELLS[:8]) + export("QuantStudio", second)), CT)
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        for name, wells in {"first": WELLS[:8], "second": second}.items():
            pd.read_csv(io.StringIO(export("CFX", wells))).to_excel(book, sheet_name=name, index=False)
    holds(read(content.getvalue()), CT)


@pytest.mark.parametrize("code", [0, -1, 999])
def test_a_code_in_a_wide_table_is_no_ct(read, refusal, holds, code):
    text = CT.replace(31.25, code).to_csv(index_label="gene")
    assert f"IL6 of S2 is {code}, which is no Ct" in refusal(text, values="ct")
    holds(read(text, undetected=40), CT.replace(31.25, 40))
    holds(read(text, values="ct", missing=code), CT.replace(31.25, np.nan))


def test_a_heading_casts_doubt_on_delta_ct_values(read, refusal):
    text = (CT - 18).add_suffix(" dCt").to_csv(index_label="gene")
    assert "`values ct`" in refusal(text)
    assert read(text, values="ct").scale == "ct"


def test_blank_ct_values_that_follow_the_classes_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(28, 1, (24, 6))).add_prefix("G").assign(label=["a", "b"] * 12)
    study = "ct; panel 2; backend discriminant; roundrobin 3; validate off"
    table.loc[[0, 1, 2], "G1"] = np.nan
    assert len(annlang.run(study, table).panel) == 2
    table.loc[::2, "G3"] = np.nan
    with pytest.raises(Mistake, match=r"G3 follow the classes.*undetected 40"):
        annlang.run(study, table)
