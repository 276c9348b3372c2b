<View style="display:flex; gap:16px; align-items:flex-start">
  <Style>
    .lsf-outliner-item__title, .lsf-labels-list { color: var(--color-neutral-content) !important; }
    .lsf-outliner-item__index { color: transparent !important; }
  </Style>
  <View style="flex:1; min-width:0">
    <Header value="$landloop_note" size="5" style="color:#c2410c; margin:0" />
    <Image name="image" value="$image" zoom="true" zoomControl="true" brightnessControl="true" contrastControl="true" rotateControl="false" />
  </View>
  <View style="width:190px; flex:none">
    <Choices name="verdict" toName="image" choice="single">
      <Choice value="reject" hotkey="1" />
      <Choice value="unusable" hotkey="2" />
    </Choices>
    <Choices name="occluded" toName="image" perRegion="true" choice="multiple">
      <Choice value="occluded" hotkey="o" />
    </Choices>
    <RectangleLabels name="landloop_hidden" toName="image" strokeWidth="2" opacity="0" canRotate="false">
      <Label value="hidden points" background="#b0b0b0" hotkey="4" />
    </RectangleLabels>
    <View style="max-height:55vh; overflow-y:auto">
      <VectorLabels name="jaw" toName="image" minPoints="17" maxPoints="17" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="jaw" background="#26ff8a" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_brow" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_brow" background="#c926ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_brow" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_brow" background="#f5ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="nose_bridge" toName="image" minPoints="4" maxPoints="4" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="nose_bridge" background="#26b6ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="nose_base" toName="image" minPoints="5" maxPoints="5" closable="false" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="nose_base" background="#ff2677" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="right_eye" toName="image" minPoints="6" maxPoints="6" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="right_eye" background="#38ff26" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="left_eye" toName="image" minPoints="6" maxPoints="6" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="left_eye" background="#5426ff" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="outer_lips" toName="image" minPoints="12" maxPoints="12" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="outer_lips" background="#ff9326" maxUsages="1" />
      </VectorLabels>
      <VectorLabels name="inner_lips" toName="image" minPoints="8" maxPoints="8" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="inner_lips" background="#26ffd3" maxUsages="1" />
      </VectorLabels>
    </View>
  </View>
</View>
