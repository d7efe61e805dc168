<?xml version="1.0" encoding="UTF-8"?>
<!-- One file for each worker, where Storm's tools look for it. -->
<Configuration shutdownHook="disable">
  <Appenders>
    <File name="worker" fileName="${sys:workers.artifacts}/${sys:storm.id}/${sys:worker.port}/${sys:logfile.name}">
      <PatternLayout charset="UTF-8" pattern="%d{DEFAULT} [%level] %thread %logger{1.}: %message%n"/>
    </File>
  </Appenders>
  <Loggers>
    <Root level="info">
      <AppenderRef ref="worker"/>
    </Root>
  </Loggers>
</Configuration>
