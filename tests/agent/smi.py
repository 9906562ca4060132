"""A stand-in for nvidia-smi: its XML, in the shape of schema 12, and a program that prints it."""

import uuid

from nodeward_cli.sandbox.hosts.machine import DRIVER_VERSION
from nodeward_cli.sandbox.hosts.stand_in import gpu_serial
from tests.agent.rig import FIRST

_HEAD = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
CLOCKS = """<clocks_{0}_reasons>
    <clocks_{0}_reason_sw_power_cap>Active</clocks_{0}_reason_sw_power_cap>
    <clocks_{0}_reason_hw_slowdown>{1}</clocks_{0}_reason_hw_slowdown>
</clocks_{0}_reasons>"""
WIDTH = """<pci><pci_gpu_link_info><link_widths>
    <max_link_width>16x</max_link_width><current_link_width>{}x</current_link_width>
</link_widths></pci_gpu_link_info></pci>"""
LICENCE = """<gpu_virtualization_mode><virtualization_mode>{}</virtualization_mode>
</gpu_virtualization_mode>
<vgpu_software_licensed_product><license_status>{}</license_status></vgpu_software_licensed_product>
"""
_ERRORS = "<dram_correctable>0</dram_correctable><dram_uncorrectable>0</dram_uncorrectable>"
COUNTERS = f"""<ecc_errors><volatile>{_ERRORS}</volatile><aggregate>{_ERRORS}</aggregate>
</ecc_errors>
<remapped_rows>
    <remapped_row_corr>0</remapped_row_corr><remapped_row_unc>0</remapped_row_unc>
    <remapped_row_pending>No</remapped_row_pending><remapped_row_failure>No</remapped_row_failure>
</remapped_rows>"""
RICH = (
    WIDTH.format(8)
    + LICENCE.format("VGPU", "Licensed")
    + "<fabric><state>Completed</state></fabric>"
)


def gpu(address=FIRST, *, memory="81920 MiB", more=""):
    return f"""
    <gpu id="0000{address.upper()}">
        <product_name>NVIDIA A100-SXM4-80GB</product_name>
        <product_architecture>Ampere</product_architecture>
        {more}
        <uuid>{_uuid(address)}</uuid>
        <serial>{gpu_serial(address)}</serial>
        <vbios_version>92.00.45.00.06</vbios_version>
        {CLOCKS.format("event", "Not Active") if "<clocks_" not in more else ""}
        {"" if any(tag in more for tag in ("ecc_errors", "_rows", "_pages")) else COUNTERS}
        <fb_memory_usage><total>{memory}</total><used>0 MiB</used></fb_memory_usage>
    </gpu>"""


def _uuid(address):
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, address)}"


def _nvlinks(addresses, down):
    """`down` is the number of the last GPU's links that are inactive."""
    for index, address in enumerate(addresses):
        yield f"GPU {index}: NVIDIA A100-SXM4-80GB (UUID: {_uuid(address)})\n"
        for link in range(12):
            is_down = address == addresses[-1] and link < down
            yield f"\t Link {link}: {'<inactive>' if is_down else '25 GB/s'}\n"


def document(*gpus):
    return f"""{_HEAD}<nvidia_smi_log>
    <driver_version>{DRIVER_VERSION}</driver_version>
    <cuda_version>12.8</cuda_version>
    <attached_gpus>{len(gpus)}</attached_gpus>{"".join(gpus)}
</nvidia_smi_log>
"""


def install_smi(rig, addresses, *, place="usr/bin", instead="", nvlinks_down=0):
    """`instead` is shell code that answers a query about all GPUs."""
    rig.write({f"{place}/all.xml": document(*map(gpu, addresses))})
    rig.write({f"{place}/{address}.xml": document(gpu(address)) for address in addresses})
    rig.write({f"{place}/nvlinks": "".join(_nvlinks(addresses, nvlinks_down))})
    capabilities = "".join(f"0000{address.upper()}, 8.0\\n" for address in addresses)
    script = f"""cd "${{0%/*}}"
case $1 in
    --query-gpu=*) printf '{capabilities}' ;;
    nvlink) cat nvlinks ;;
    -i) cat "$2.xml" ;;
    *) {instead or "cat all.xml"} ;;
esac"""
    return rig.program(f"{place}/nvidia-smi", script)
