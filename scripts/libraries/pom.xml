<?xml version="1.0" encoding="UTF-8"?>
<!-- What scripts/fetch-libraries takes from Maven. Each profile fills one folder. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bora</groupId>
  <artifactId>libraries</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <storm.version>2.8.3</storm.version>
    <kafka.version>4.1.0</kafka.version>
  </properties>

  <profiles>
    <profile>
      <id>flink</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-clients</artifactId>
          <version>1.20.5</version>
        </dependency>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-streaming-java</artifactId>
          <version>1.20.5</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>kafka-broker</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka_2.13</artifactId>
          <version>${kafka.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>kafka-client</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-kafka-client</artifactId>
          <version>${storm.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.kafka</groupId>
          <artifactId>kafka-clients</artifactId>
          <version>${kafka.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>redis</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-redis</artifactId>
          <version>${storm.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>storm-client</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-client</artifactId>
          <version>${storm.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
