import{a,b,c}from"./chunk-R2RJEZAY.js";import"./chunk-FB2XIGUT.js";export{b as Spare,a as canKeepSpare,c as prepare};
