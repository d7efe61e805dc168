<?xml version="1.0" encoding="UTF-8"?>
<!-- One file for each of Apache Storm's daemons. -->
<Configuration shutdownHook="disable">
  <Appenders>
    <File name="daemon" fileName="${sys:storm.log.dir}/${sys:logfile.name}">
      <PatternLayout charset="UTF-8" pattern="%d{DEFAULT} [%level] %logger{1.}: %message%n"/>
    </File>
  </Appenders>
  <Loggers>
    <Root level="info">
      <AppenderRef ref="daemon"/>
    </Root>
  </Loggers>
</Configuration>
