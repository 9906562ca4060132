"""`gpu.health`: the driver's word, and the kernel log."""

import json

import pytest

from tests.agent.rig import FIRST, NVIDIA, SECOND, at_fault, verdict, xid

HEALTH = "gpu.health"
HEALTHY, FATAL = "Pass Healthy", "Fail FatalXid"
COMPLETED = 3
RECOVERED = "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"


def after_the_log(prober):
    return verdict(prober.read_kernel_log(), HEALTH)


@pytest.fixture
def watching(rig):
    """The prober of a healthy host with two GPUs, after its first probe."""
    prober = rig.build(2).prober()
    assert verdict(prober.probe(), HEALTH) == HEALTHY
    return prober


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"remap_failed": 1}, "Fail RowRemapFailed"),
        ({"remapped": 40, "other_errors": 900}, HEALTHY),
        ({"remapped": 1, "remap_pending": 1}, HEALTHY),
        ({"uncorrectable": 1}, "Fail UncorrectableMemory"),
        ({"recovery": 1}, "Fail ResetRequired"),
        ({"recovery": 2}, "Fail RebootRequired"),
        ({"recovery": 3}, "Fail ResetPending"),
        ({"recovery": 4, "uncorrectable": 1}, "Fail ResetPending"),
        ({"recovery": 5}, HEALTHY),
        ({"recovery": 6}, "Fail RebootRequired"),
        ({"unrepairable": 1}, "Fail UnrepairableMemory"),
        ({"sram_threshold": 1, "other_errors": 5}, "Fail SramThresholdExceeded"),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x1A9}, "Fail FabricDegraded"),
        ({"fabric_state": COMPLETED, "fabric_summary": 3}, "Fail FabricDegraded"),
        ({"fabric_state": COMPLETED, "fabric_summary": 3, "fabric_mask": 3 << 18}, HEALTHY),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x196}, "Unknown FabricNotReady"),
        ({"fabric_state": COMPLETED, "fabric_mask": 2 << 14}, "Unknown FabricNotReady"),
        ({"virtualization": 2}, "Fail Unlicensed"),
        ({"virtualization": 2, "licensed": 1}, HEALTHY),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x6A}, "Fail FabricTimedOut"),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x4AA}, "Fail FabricMisconfigured"),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x1AA}, HEALTHY),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x5A}, "Fail FabricDown"),
        ({"nvmlDeviceGetInforomConfigurationChecksum": 14}, HEALTHY),
        ({"fabric_state": COMPLETED, "fabric_status": 999}, "Fail FabricDown"),
        ({"fabric_state": COMPLETED, "fabric_summary": 2}, "Fail FabricDown"),
        ({"fabric_state": 1}, "Fail FabricDown"),
        ({"fabric_state": 2}, "Unknown FabricNotReady"),
        ({"fabric_state": COMPLETED, "fabric_mask": 0x80}, HEALTHY),
        ({"fabric_state": COMPLETED, "fabric_mask": 0xAA, "fabric_summary": 1}, HEALTHY),
        ({"fabric_state": 0, "fabric_status": 3}, HEALTHY),
    ],
)
def test_drivers_word_on_one_gpu_decides(rig, settings, expected):
    report = rig.build(2).nvml(1, **settings).probe()

    assert verdict(report, HEALTH) == expected
    if report.failing:
        assert SECOND in report.check(HEALTH).message
        assert at_fault(report, HEALTH) == [SECOND]


def test_switches_that_the_driver_says_nothing_of_need_a_fabric_manager_in_sight(rig):
    rig.build().plug("0000:c0:00.0", NVIDIA, "0x068000")
    assert rig.verdict(HEALTH) == "Unknown FabricNotReady"

    assert rig.process("nv-fabricmanager").verdict(HEALTH) == HEALTHY


@pytest.mark.parametrize(
    "number", [46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143, 155, 156, 158, 169]
)
def test_fatal_xid_fails_without_waiting_for_a_probe(rig, watching, number):
    rig.log(xid(number, SECOND))

    check = watching.read_kernel_log().check(HEALTH)

    assert (check.status, check.reason) == ("Fail", "FatalXid")
    assert f"XID {number} (" in check.message
    assert SECOND in check.message


@pytest.mark.parametrize(
    "message",
    [
        "NVRM: Xid (PCI:0000:17:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",  # noqa: E501
        "NVRM: Xid (0000:17:00): 79, GPU has fallen off the bus.",
        "NVRM: Xid (PCI:0000:17:00 GPU-I:05): 79, pid=7194, GPU has fallen off the bus.",
        "NVRM: GPU 0000:17:00.0: GPU has fallen off the bus.",
        "NVRM: The NVIDIA GPU 0000:17:00.0\nNVRM: (PCI ID: 10de:26b5) installed in this system has"
        "\nNVRM: fallen off the bus and is not responding to commands.",
    ],
)
def test_each_way_of_saying_fallen_off_the_bus_fails(rig, watching, message):
    rig.log(message)

    assert after_the_log(watching) == FATAL


def test_message_that_the_kernel_splits_into_three_records_fails(rig, watching):
    for line in (
        "NVRM: The NVIDIA GPU 0000:17:00.0",
        "NVRM: (PCI ID: 10de:26b5) installed in this system has",
    ):
        rig.log(line)
        assert after_the_log(watching) == HEALTHY

    rig.log("NVRM: fallen off the bus and is not responding to commands.")

    assert after_the_log(watching) == FATAL


def test_applications_own_faults_change_nothing_in_the_report(rig, watching):
    before = watching.read_kernel_log()

    rig.log(*[xid(45)] * 5000, xid(13), xid(31), xid(43))

    assert watching.read_kernel_log() == before
    rig.log(xid(79))
    assert after_the_log(watching) == FATAL


@pytest.mark.parametrize(
    "message",
    [
        xid(31, text=f"pid=1, name={xid(79)}"),
        xid(13, text="pid=1, name=fallen off the bus"),
        f"audit: comm={xid(79)}",
        "nvidia-nvswitch0: SXid (PCI:0000:17:00.0): 79, Non-fatal",
        xid(790),
        xid(79, "0000:ee:00.0"),
    ],
)
def test_message_that_only_looks_like_a_fatal_xid_passes(rig, watching, message):
    rig.log(message)

    assert after_the_log(watching) == HEALTHY


def test_disputed_xid_is_reported_and_the_admin_can_make_it_fatal(rig):
    check = rig.build().log(xid(109)).probe().check(HEALTH)
    assert check.status == "Pass"
    assert "XID 109" in check.message

    assert rig.verdict(HEALTH, fatal_xids=frozenset({109})) == FATAL
    assert rig.log(xid(79)).verdict(HEALTH, fatal_xids=frozenset()) == HEALTHY


def test_fatal_xid_outlives_the_agent_and_the_log_but_not_the_boot(rig, tmp_path):
    state = tmp_path / "state"
    assert rig.build().log(xid(119)).verdict(HEALTH, state=state) == FATAL

    rig.write({"dev/kmsg": ""})
    assert rig.verdict(HEALTH, state=state) == FATAL

    rig.reboot().write({"var/log/kern.log": xid(119)})
    assert rig.verdict(HEALTH, state=state) == HEALTHY


def test_reboot_under_a_running_prober_clears_the_xid(rig, watching):
    rig.log(xid(119))
    assert after_the_log(watching) == FATAL

    rig.reboot()

    assert verdict(watching.probe(), HEALTH) == HEALTHY


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (xid(154, text=RECOVERED), HEALTHY),
        (f"nodeward: reset {FIRST}", HEALTHY),
        ("NVRM: loading NVIDIA UNIX x86_64 Kernel Module  570.124.06", HEALTHY),
        (xid(154, SECOND, RECOVERED), FATAL),
        (xid(154, text="GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset)"), FATAL),
    ],
)
def test_only_a_reset_of_that_gpu_clears_its_xid(rig, watching, message, expected):
    rig.log(xid(119))
    assert after_the_log(watching) == FATAL

    rig.log(message)

    assert after_the_log(watching) == expected


def test_reset_that_only_the_driver_shows_stays_cleared_after_a_restart(rig, tmp_path):
    prober = rig.build().log(xid(119)).nvml(0, recovery=1).prober(state=tmp_path)
    assert verdict(prober.probe(), HEALTH) == FATAL

    rig.nvml(0, recovery=0)

    assert verdict(prober.probe(), HEALTH) == HEALTHY
    assert rig.verdict(HEALTH, state=tmp_path) == HEALTHY


def test_fatal_xid_shows_while_the_driver_does_not_answer(rig):
    assert rig.build().nvml(init=999).log(xid(79)).verdict(HEALTH) == FATAL


def test_kernel_log_that_cannot_be_read_is_unknown(rig):
    rig.build().remove("dev/kmsg").write({"dev/kmsg/a-folder": ""})

    assert rig.verdict(HEALTH) == "Unknown KernelLogUnreadable"


@pytest.mark.parametrize("content", ["", "[]", '{"bootID": ', "\0\0\0"])
def test_damaged_state_file_is_passed_over(rig, tmp_path, content):
    (tmp_path / "boot.json").write_text(content)

    assert rig.build().log(xid(79)).verdict(HEALTH, state=tmp_path) == FATAL


def test_xid_that_could_not_be_saved_is_saved_later(rig, tmp_path, caplog):
    state = tmp_path / "state"
    state.write_text("a file is in the folder's way")
    prober = rig.build().log(xid(119)).prober(state=state)
    prober.probe()
    prober.probe()
    assert len(caplog.records) == 1

    state.unlink()
    prober.probe()

    assert rig.write({"dev/kmsg": ""}).verdict(HEALTH, state=state) == FATAL


def test_xid_is_named_in_words_with_the_time_when_it_first_came(rig):
    rig.build().write({"proc/stat": "cpu 1 2 3\nbtime 1700000000\nprocesses 9\n"})

    report = rig.log(xid(119), seconds=100).log(xid(119), seconds=145).probe()

    check = report.check(HEALTH)
    assert check.message == (
        f"the kernel logged XID 119 (GSP firmware timed out) for {FIRST} at 2023-11-14T22:15:00Z"
    )
    assert (check.harm, check.remedy) == ("GPUs", "ResetGPU")
    assert [device.uuid for device in check.devices] == [report.gpus[0].uuid]
    assert report.gpus[0].problem == "FatalXid"


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (149, "NETIR_LINK_EVT  Fatal   XC0 i0 Link 08 (0x025505c6 0x00000000)", FATAL),
        (145, "pid=7, name=Nonfatal, RLW_SRC_TRACK Fatal XC1 i0 Link 17", FATAL),
        (145, "pid=7, name=Fatal, RLW_SRC_TRACK Nonfatal XC1 i0 Link 17", HEALTHY),
        (144, "SAW_MVB Non-fatal XC0 i0 Link 01", HEALTHY),
        (150, "a line in a newer format", HEALTHY),
        (79, "pid=7, name=Nonfatal, GPU has fallen off the bus", FATAL),
    ],
)
def test_nvlink_xid_is_as_fatal_as_its_line_says(rig, watching, number, text, expected):
    rig.log(xid(number, text=text))

    assert after_the_log(watching) == expected


CONTAINED = "NVRM: Xid (PCI:0000:17:00 GPU-I:05): 94, pid=7194, Contained: SM. RST: No, D-RST: No"


def test_contained_memory_error_only_closes_the_node_until_the_reset(rig, watching):
    rig.log(CONTAINED).nvml(0, uncorrectable=1, remap_pending=1)

    check = watching.probe().check(HEALTH)
    assert (check.status, check.harm, check.remedy) == ("Fail", "Risk", "ResetGPU")

    rig.nvml(0, uncorrectable=0, remap_pending=0)
    assert verdict(watching.probe(), HEALTH) == HEALTHY
    rig.nvml(0, uncorrectable=1)
    assert verdict(watching.probe(), HEALTH) == "Fail UncorrectableMemory"


def test_lesser_fault_hides_no_graver_one_and_its_gpu_is_not_blamed_for_that(rig, watching):
    rig.log(CONTAINED).nvml(0, uncorrectable=1).nvml(1, uncorrectable=1)
    report = watching.probe()
    assert (report.check(HEALTH).harm, at_fault(report, HEALTH)) == ("GPUs", [SECOND])
    assert [each.harm for each in report.check(HEALTH).findings] == ["GPUs", "Risk"]
    assert [gpu.problem for gpu in report.gpus[:2]] == ["ResetPending", "UncorrectableMemory"]

    rig.log(xid(95)).nvml(1, remap_failed=1)

    report = watching.probe()
    assert report.check(HEALTH).remedy == "Replace"
    assert sorted(at_fault(report, HEALTH)) == [FIRST, SECOND]


def test_each_finding_names_a_lost_gpu_by_its_last_uuid(rig):
    prober = rig.build(2).prober()
    uuids = [gpu.uuid for gpu in prober.probe().gpus]

    rig.log(xid(79)).nvml(0, error=15).nvml(1, remap_failed=1)

    findings = prober.probe().check(HEALTH).findings
    assert {each.reason: [device.uuid for device in each.devices] for each in findings} == {
        "FatalXid": uuids[:1],
        "RowRemapFailed": uuids[1:],
    }


@pytest.mark.parametrize("old_fields", [0, 1])
def test_gpu_that_refuses_every_query_needs_a_reset_which_logs_nothing(rig, tmp_path, old_fields):
    uuid = rig.build(2).nvml(1, old_fields=old_fields).probe(state=tmp_path).gpus[1].uuid

    report = rig.log(xid(119, SECOND)).nvml(1, error=16).probe(state=tmp_path)

    check = report.check("gpu.devices")
    assert (check.reason, check.remedy) == ("ResetRequired", "ResetGPU")
    assert [(device.uuid, device.address) for device in check.devices] == [(uuid, SECOND)]
    assert not rig.nvml(1, error=0).probe(state=tmp_path).failing


def test_driver_that_stops_answering_about_its_demand_has_not_been_reset(rig, watching):
    rig.log(xid(119)).nvml(0, recovery=1)
    watching.probe()

    rig.nvml(0, nvmlDeviceGetFieldValues=999)

    assert verdict(watching.probe(), HEALTH) == FATAL


def test_state_file_of_the_first_release_is_read_and_saved_in_todays_form(rig, tmp_path):
    boot = (rig.build(2).root / "proc/sys/kernel/random/boot_id").read_text().strip()
    old = {"bootID": boot, "xids": [[FIRST, 119], [SECOND, 145]], "readTo": 0}
    computed = {SECOND: "570.124.06"}
    (tmp_path / "boot.json").write_text(json.dumps({**old, "computed": computed}))

    report = rig.log(xid(79, SECOND)).probe(state=tmp_path)  # read before, and reset since

    assert (verdict(report, HEALTH), at_fault(report, HEALTH)) == (FATAL, [FIRST])
    saved = json.loads((tmp_path / "boot.json").read_text())
    assert ("xids" in saved, saved["computed"]) == (False, computed)
    assert at_fault(rig.probe(state=tmp_path), HEALTH) == [FIRST]


HEALTH_QUERIES = [
    "nvmlDeviceGetTotalEccErrors",
    "nvmlDeviceGetRemappedRows",
    "nvmlDeviceGetSramEccErrorStatus",
    "nvmlDeviceGetUnrepairableMemoryFlag_v1",
    "nvmlDeviceGetFieldValues",
    "field_230",
    "nvmlDeviceGetGpuFabricInfoV",
]
NOT_SUPPORTED, NO_PERMISSION, TIMEOUT, UNKNOWN = 3, 4, 10, 999


@pytest.mark.parametrize("query", HEALTH_QUERIES)
def test_query_that_fails_is_unknown_and_one_that_the_card_lacks_passes(rig, watching, query):
    verdicts = []
    for code in (UNKNOWN, TIMEOUT, NO_PERMISSION, NOT_SUPPORTED):
        rig.nvml(1, **{query: code})
        verdicts.append(verdict(watching.probe(), HEALTH))

    assert verdicts == [*["Unknown QueryFailed"] * 3, HEALTHY]


@pytest.mark.parametrize("shared", [{"mig": 2}, {"virtualization": 2, "licensed": 1}])
def test_query_that_mig_or_a_vgpu_denies_is_no_failure(rig, shared):
    rig.build().nvml(0, **shared, **dict.fromkeys(HEALTH_QUERIES, NO_PERMISSION))

    assert rig.verdict(HEALTH) == HEALTHY


@pytest.mark.parametrize("code", [UNKNOWN, NOT_SUPPORTED])
@pytest.mark.parametrize(
    ("sign", "query"), [("remap_pending", "nvmlDeviceGetRemappedRows"), ("recovery", "field_230")]
)
def test_missing_answer_is_not_taken_for_a_reset(rig, watching, sign, query, code):
    rig.log(xid(119)).nvml(0, **{sign: 1})
    watching.probe()

    rig.nvml(0, **{query: code})
    assert verdict(watching.probe(), HEALTH) == FATAL
    rig.nvml(0, **{query: 0})
    assert verdict(watching.probe(), HEALTH) == FATAL

    rig.nvml(0, **{sign: 0})
    assert verdict(watching.probe(), HEALTH) == HEALTHY


def test_gpu_that_refused_and_now_fails_its_queries_has_not_been_reset(rig, watching):
    rig.log(xid(119)).nvml(0, error=16)
    watching.probe()

    rig.nvml(0, error=0, **dict.fromkeys(HEALTH_QUERIES, UNKNOWN))

    assert verdict(watching.probe(), HEALTH) == FATAL


@pytest.mark.parametrize(
    ("logged", "expected", "harm"),
    [
        ([(48, 5), (63, 5)], "ResetPending", "Risk"),
        ([(48, 5), (171, 5), (94, 6)], "ResetPending", "Risk"),
        ([(48, 5), (63, 5), (48, 6)], "ResetPending", "Risk"),
        ([(48, 5)], "FatalXid", "GPUs"),
        ([(48, 5), (64, 5)], "FatalXid", "GPUs"),
        ([(48, 5), (63, 5), (95, 6)], "FatalXid", "GPUs"),
        ([(94, 5), (48, 900)], "FatalXid", "GPUs"),
        ([(48, 5), (63, 5), (48, 900)], "FatalXid", "GPUs"),
    ],
)
def test_double_bit_error_harms_no_other_job_if_it_was_contained(rig, logged, expected, harm):
    rig.build().nvml(0, uncorrectable=1)
    for number, seconds in logged:
        rig.log(xid(number), seconds=seconds)

    check = rig.probe().check(HEALTH)

    assert (check.reason, check.harm, check.remedy) == (expected, harm, "ResetGPU")


def test_containment_on_one_gpu_says_nothing_of_another(rig):
    assert rig.build(2).log(xid(48), xid(63, SECOND)).verdict(HEALTH) == FATAL


@pytest.mark.parametrize("number", [151, 167, 173])
def test_xid_that_a_gpu_reset_does_not_end_asks_for_a_reboot(rig, number):
    check = rig.build().log(xid(number)).probe().check(HEALTH)

    assert (check.reason, check.harm, check.remedy) == ("RebootRequired", "GPUs", "Reboot")
    assert f"XID {number} (" in check.message


def test_failed_remap_comes_with_that_gpus_counters_and_earlier_xids(rig):
    rig.build(2).nvml(1, remap_failed=1, remapped=8, other_errors=3)
    rig.log(xid(63, SECOND), xid(63, FIRST))

    report = rig.probe()

    assert report.check(HEALTH).kernel_lines == (xid(63, SECOND),)
    assert report.gpus[0].counters == {}
    expected = {"remapFailed": 1, "remappedRowsUncorrectable": 8, "eccUncorrectableLifetime": 3}
    assert report.gpus[1].counters.items() >= expected.items()
