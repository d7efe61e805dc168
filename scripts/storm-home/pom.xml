<?xml version="1.0" encoding="UTF-8"?>
<!-- What scripts/fetch-storm takes from Maven. Each profile fills one folder of a Storm home. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bora</groupId>
  <artifactId>storm-home</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <profiles>
    <profile>
      <id>lib-worker</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-client</artifactId>
          <version>${storm.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>lib</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-server</artifactId>
          <version>${storm.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>storm-core</artifactId>
          <version>${storm.version}</version>
          <exclusions>
            <!-- It needs a second repository, and no command uses it. -->
            <exclusion>
              <groupId>org.apache.storm</groupId>
              <artifactId>storm-clojure</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>multilang</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>multilang-python</artifactId>
          <version>${storm.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.storm</groupId>
          <artifactId>multilang-javascript</artifactId>
          <version>${storm.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
