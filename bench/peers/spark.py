"""Spark as a peer: see peer.ts for the protocol. PySpark's RDD functions can only be written in Python."""
import csv
import json
import operator
import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.driver.memory", "4g")
    .getOrCreate()
)
# The default of 200 partitions is for a cluster, and would slow it here.
spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
print(f"Spark {spark.version}", flush=True)


def run_sql(sql, input, output, schema=None):
    table = spark.read.csv(input, schema=schema, header=True) if schema else spark.read.text(input)
    table.createOrReplaceTempView("input")
    spark.sql(sql).write.csv(output)


def write_parquet(input, schema, parquet):
    spark.read.csv(input, schema=schema, header=True).write.parquet(parquet)


def count_pieces(input, output):
    """The same two functions as blueprints/pieces.ts."""
    pairs = spark.sparkContext.textFile(input).flatMap(lambda line: [(piece, 1) for piece in line.split(" ") if piece])
    rows = sorted(pairs.reduceByKey(operator.add).collect())
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(f'{{"key":{json.dumps(key)},"value":{count}}}\n' for key, count in rows)


def orders_by_maker(input, output, products):
    """The same question as blueprints/orders-chain.ts. The products are broadcast, which is the fastest join of RDDs."""
    with open(products, encoding="utf-8") as file:
        makers = spark.sparkContext.broadcast(dict(csv.reader(file)))
    orders = spark.sparkContext.textFile(input).mapPartitions(csv.reader).filter(lambda row: row[0] != "id" and int(row[5]) > 2)
    pairs = orders.map(lambda row: (makers.value[row[4]], (1, int(row[5]))))
    rows = sorted(pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1])).collect())
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(f"{maker},{count},{total}\n" for maker, (count, total) in rows)


def rank_pages(input, output, rounds):
    """The same rounds as examples/pagerank. The links are cached and partitioned as the ranks are, so a join needs no shuffle."""
    parts = spark.sparkContext.defaultParallelism
    edges = spark.sparkContext.textFile(input).filter(lambda line: line != "from,to").map(lambda line: line.split(","))
    links = edges.groupByKey(parts).mapValues(list).cache()

    def shares(row):
        page, (targets, rank) = row
        share = rank / len(targets)
        return [(page, 0.0)] + [(target, share) for target in targets]

    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(rounds):
        received = links.join(ranks, parts).flatMap(shares).reduceByKey(operator.add, parts)
        ranks = received.mapValues(lambda total: 0.15 + 0.85 * total)
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(f"{page},{rank}\n" for page, rank in sorted(ranks.collect()))
    links.unpersist()


# Each kind of request has a field that no other has.
KINDS = {"sql": run_sql, "products": orders_by_maker, "rounds": rank_pages, "parquet": write_parquet}

for line in sys.stdin:
    request = json.loads(line)
    next((run for field, run in KINDS.items() if field in request), count_pieces)(**request)
    print("done", flush=True)
spark.stop()
