<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>rainband.bench</groupId>
    <artifactId>peers</artifactId>
    <version>0</version>
  </parent>
  <artifactId>storm-bench</artifactId>

  <properties>
    <main.class>rainband.bench.storm.StormBench</main.class>
  </properties>

  <dependencies>
    <dependency>
      <groupId>rainband.bench</groupId>
      <artifactId>workloads</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-server</artifactId>
      <version>${storm.version}</version>
    </dependency>
  </dependencies>
</project>
