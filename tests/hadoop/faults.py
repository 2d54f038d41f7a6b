"""Mistakes and oddities to put into a sound configuration. Hadoop says which are fatal."""

from __future__ import annotations

from cases import Case, Dice, Element, prop
from capacity_setups import CAPACITY

# Keys and values, in which {leaf}, {parent} and {queue} stand for a queue's path. The last value
# of a key wins.
CAPACITY_FAULTS: list[dict[str, str]] = [
    *({"{queue}.capacity": value} for value in ("0", "7", "-1", "100.5", "ten", "50%", "", "3w")),
    *({"{queue}.capacity": value} for value in ("-2w", "0w", "w", "[memory=4096]", "[memory=")),
    *({"{queue}.capacity": value} for value in ("[memory=2Gi,vcores=2]", "[disk=5]", " 25.0f ")),
    *({"{queue}.maximum-capacity": value} for value in ("1", "-1", "0", "101", "all", "2w")),
    {"{queue}.maximum-capacity": "[memory=1024,vcores=1]"},
    {"{queue}.maximum-capacity": "[memory=999999,vcores=999]"},
    {"root.capacity": "50"},
    {"root.maximum-capacity": "50"},
    {"root.queues": ""},
    {"{leaf}.queues": "orphan"},
    {"{leaf}.queues": "x,y", "{leaf}.x.capacity": "33.3", "{leaf}.y.capacity": "66.66"},
    {"{leaf}.queues": "x,y", "{leaf}.x.capacity": "33.3", "{leaf}.y.capacity": "66.6"},
    {"{leaf}.queues": "x,x", "{leaf}.x.capacity": "50"},
    {"{leaf}.queues": " x , ,y", "{leaf}.x.capacity": "1w", "{leaf}.y.capacity": "3w"},
    {"{leaf}.queues": "root", "{leaf}.root.capacity": "100"},
    *({"{parent}.ordering-policy": value} for value in ("fair", "fifo", "utilization")),
    *({"{leaf}.ordering-policy": value} for value in ("FAIR", "drf", "priority-utilization")),
    *({"{leaf}.minimum-user-limit-percent": value} for value in ("101", "-5", "12.5", "half")),
    *({"{leaf}.user-limit-factor": value} for value in ("0", "-2", "many")),
    {"{leaf}.user-settings.u1.weight": "-1"},
    {"{leaf}.user-settings.u1.weight": "3", "{leaf}.minimum-user-limit-percent": "50"},
    *({"{queue}.state": value} for value in ("stopped", "DRAINING", "PAUSED")),
    {"{parent}.state": "STOPPED", "{leaf}.state": "RUNNING"},
    {"{queue}.priority": "high"},
    {"{leaf}.maximum-applications": "1.5"},
    {"{leaf}.maximum-am-resource-percent": "10%"},
    {"{leaf}.maximum-allocation-mb": "999999"},
    {"{leaf}.maximum-allocation": "memory=2048,vcores=2"},
    {"{leaf}.maximum-application-lifetime": "10", "{leaf}.default-application-lifetime": "20"},
    {"{queue}.accessible-node-labels.big.capacity": "40"},
    {"{parent}.accessible-node-labels": "big", "{leaf}.accessible-node-labels": "fast"},
    {"{leaf}.accessible-node-labels": "big", "{leaf}.default-node-label-expression": "fast"},
    {"{parent}.auto-create-child-queue.enabled": "true"},
    {"{parent}.auto-queue-creation-v2.enabled": "true"},
    *({"queue-mappings": value} for value in ("u:u1:nowhere", "u:u1:{parent}", "u:u1", "x:y:z")),
    *({"queue-mappings": value} for value in ("u:%user:{leaf}.%user", "g:lab:{leaf},", "u::a")),
    {"resource-calculator": "org.example.Calculator"},
    {"legacy-queue-mode.enabled": "false"},
    {"legacy-queue-mode.enabled": "true"},
    {"node-locality-delay": "soon"},
    {"{queue}.capcity": "10"},
]

# XML, and the kind of element that it is added to.
FAIR_FAULTS: list[tuple[str, str]] = [
    *(("queue", f"<weight>{value}</weight>") for value in ("0", "-1", "1e1", " 2 ", "two", "2w")),
    *(
        ("queue", f"<{name}>{value}</{name}>")
        for name in ("minResources", "maxResources")
        for value in (
            "40%",
            "10240 mb",
            "10 gb, 2 vcores",
            "4 vcores, 8192MB",
            "200000 mb, 200 vcores",
            "0 mb, 0 vcores",
            "-5 mb, 1 vcores",
            "vcores=3",
            "memory-mb=20%, vcores=4",
            "memory-mb=4096, disk=1",
        )
    ),
    *(
        ("queue", f"<schedulingPolicy>{name}</schedulingPolicy>")
        for name in ("fifo", "DRF", "lifo")
    ),
    *(("queue", f"<maxAMShare>{value}</maxAMShare>") for value in ("0.2", "2", "most")),
    *(("queue", f"<maxRunningApps>{value}</maxRunningApps>") for value in ("-1", "2.5")),
    ("queue", "<minSharePreemptionTimeout>1s</minSharePreemptionTimeout>"),
    ("queue", "<fairSharePreemptionThreshold>7</fairSharePreemptionThreshold>"),
    ("queue", "<maxContainerAllocation>50%</maxContainerAllocation>"),
    ("queue", "<reservation></reservation>"),
    ("queue", "<wieght>3</wieght>"),
    *(
        ("queue", f"<queue {each}></queue>")
        for each in ('name="a.b"', 'name=" "', 'name=" x "', "")
    ),
    ("queue", '<pool name="old"><weight>2</weight></pool>'),
    ("queue", '<queue name="hall" type="parent"></queue>'),
    ("queue", '<queue name="x"></queue><queue name="x"><weight>4</weight></queue>'),
    ("allocations", '<queue name="root"></queue>'),
    ("allocations", "<weight>5</weight>"),
    ("allocations", "<queue>"),
    ("allocations", "<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>"),
    ("allocations", "<queueMaxResourcesDefault>30%</queueMaxResourcesDefault>"),
    ("allocations", "<userMaxAppsDefault>few</userMaxAppsDefault>"),
    *(
        ("allocations", f"<queuePlacementPolicy>{rules}</queuePlacementPolicy>")
        for rules in (
            "",
            '<rule name="specified"/>',
            '<rule name="user"/><rule name="default"/>',
            '<rule name="user" create="false"/><rule name="reject"/>',
            '<rule name="group"/>',
            '<rule name="nestedUserQueue"/>',
            '<rule name="nestedUserQueue"><rule name="reject"/></rule>',
            '<rule name="default"><rule name="user"/></rule>',
            '<rule name="default" queue="a..b"/>',
        )
    ),
]


def spoil_capacity(dice: Dice, case: Case, number: int) -> None:
    properties = case.files["conf/capacity-scheduler.xml"].children()
    keys = [str(each.content).split("</name>")[0].split(CAPACITY)[1] for each in properties]
    parents = [key.removesuffix(".queues") for key in keys if key.endswith(".queues")]
    queues = [key.removesuffix(".capacity") for key in keys if key.endswith(".capacity")]
    queues = [path for path in queues if path.rpartition(".")[0] in parents]
    leaf = dice.one(*(path for path in queues if path not in parents))
    paths = {"leaf": leaf, "parent": leaf.rpartition(".")[0], "queue": dice.one(*queues)}
    for key, value in CAPACITY_FAULTS[number % len(CAPACITY_FAULTS)].items():
        properties.append(prop(CAPACITY + key.format(**paths), value.format(**paths)))


def spoil_fair(dice: Dice, case: Case, number: int) -> None:
    name, text = FAIR_FAULTS[number % len(FAIR_FAULTS)]
    hosts = [each for each in case.files["conf/fair-scheduler.xml"].walk() if each.name == name]
    dice.one(*hosts).children().append(Element("", text))
